// An open file or socket, closed at the end of its scope.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <functional>
#include <string_view>
#include <utility>

namespace accelbench {

enum class Locking { held, given_up, unsupported };

class Descriptor {
 public:
  /// Takes -1 too, from a call that failed.
  explicit Descriptor(int descriptor) : descriptor_(descriptor) {}
  /// With open(2)'s flags. Throws RunFailed.
  Descriptor(const std::filesystem::path& path, int flags);
  Descriptor(Descriptor&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~Descriptor() { close(); }

  int get() const { return descriptor_; }
  void close();
  /// False, with errno set, unless all of it was written.
  bool write(std::string_view bytes) const;
  /// Waits for a lock that lasts until the file is closed, for as long as `keeps_waiting` says, given the
  /// seconds so far. Where there are no locks, as on some network file systems, errno says why.
  Locking lock(const std::function<bool(double)>& keeps_waiting) const;

 private:
  int descriptor_;
};

}  // namespace accelbench
