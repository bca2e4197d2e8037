#include "util/descriptor.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "accelbench/error.hpp"
#include "util/clock.hpp"
#include "util/text.hpp"

namespace accelbench {

Descriptor::Descriptor(const std::filesystem::path& path, int flags)
    : descriptor_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ >= 0) return;
  const std::string cause = std::strerror(errno);
  throw RunFailed(fmt::format("cannot open {}: {}", in_quotes(path.string()), cause));
}

void Descriptor::close() {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

bool Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

Locking Descriptor::lock(const std::function<bool(double)>& keeps_waiting) const {
  const double start_s = monotonic_seconds();
  while (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return Locking::unsupported;
    if (!keeps_waiting(monotonic_seconds() - start_s)) return Locking::given_up;
    sleep_seconds(0.02);
  }
  return Locking::held;
}

}  // namespace accelbench
