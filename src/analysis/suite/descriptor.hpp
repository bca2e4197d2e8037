// Open files, and the locks that keep two suites in one folder apart.
#pragma once

#include <filesystem>
#include <string_view>
#include <utility>

namespace accelbench::suite {

/// Gives the signal that asked for a stop, or 0.
using StopSignal = int (*)();

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  /// With open(2)'s flags. Throws RunFailed.
  Descriptor(const std::filesystem::path& path, int flags);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() { close(); }

  int number() const { return number_; }
  void close();
  /// False, with errno set, unless all of it was written.
  bool write(std::string_view bytes) const;
  /// Waits for the lock, which lasts until the file is closed. Gives up if `stop` reports a signal.
  void lock(StopSignal stop = nullptr) const;

 private:
  int number_;
};

/// Replaces a file that is derived from others in one step, and keeps no backup.
void replace_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace accelbench::suite
