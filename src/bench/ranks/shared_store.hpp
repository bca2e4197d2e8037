// The keys and values that all ranks of a job see. The engine supplies it, from c10d's store.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace accelbench {

/// No method waits for another rank. Each throws if the process that serves the store has gone.
class SharedStore {
 public:
  virtual ~SharedStore() = default;

  virtual void set(const std::string& key, const std::string& value) = 0;
  /// Returns the value that the key then has.
  virtual std::string set_if_absent(const std::string& key, const std::string& value) = 0;
  virtual bool has_all(const std::vector<std::string>& keys) = 0;
  /// Needs has_all(keys).
  virtual std::vector<std::string> get_all(const std::vector<std::string>& keys) = 0;
  virtual void erase(const std::string& key) = 0;

  /// The host and the port at which another process can connect to it.
  virtual std::pair<std::string, int> address() const = 0;
  /// For use on another thread.
  virtual std::unique_ptr<SharedStore> another_connection() = 0;
  /// Ends, in good order, the collectives that were set up through it.
  virtual void close_collectives() = 0;
};

}  // namespace accelbench
