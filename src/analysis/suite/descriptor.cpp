#include "analysis/suite/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "accelbench/error.hpp"
#include "core/log.hpp"
#include "core/output_file.hpp"
#include "core/text.hpp"

namespace accelbench::suite {

Descriptor::Descriptor(const std::filesystem::path& path, int flags)
    : number_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (number_ >= 0) return;
  const std::string cause = std::strerror(errno);
  throw RunFailed(concat("cannot open ", in_quotes(path.string()), ": ", cause));
}

void Descriptor::close() {
  if (number_ >= 0) ::close(std::exchange(number_, -1));
}

bool Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(number_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

void Descriptor::lock(StopSignal stop) const {
  constexpr int kPauseMs = 20;
  for (int tries = 0; flock(number_, LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (errno != EWOULDBLOCK) {
      log_warning(concat("no lock can be taken here (", std::strerror(errno), "); run one suite at a time"));
      return;
    }
    if (stop != nullptr && stop() != 0) return;
    if (tries == 1000 / kPauseMs) log_info("waiting for another suite that uses the same files");
    poll(nullptr, 0, kPauseMs);
  }
}

void replace_file(const std::filesystem::path& path, std::string_view contents) {
  const std::filesystem::path fresh = concat(path.string(), ".", getpid(), ".part");
  write_file(fresh, contents);
  std::filesystem::rename(fresh, path);
}

}  // namespace accelbench::suite
