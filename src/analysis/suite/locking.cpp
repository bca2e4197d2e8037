#include "analysis/suite/locking.hpp"

#include <cerrno>
#include <cstring>

#include "util/log.hpp"
#include "util/text.hpp"

namespace accelbench::suite {

void wait_for_lock(const Descriptor& file, StopSignal stop) {
  bool has_said = false;
  const auto keeps_waiting = [&](double waited_s) {
    if (waited_s >= 1 && !std::exchange(has_said, true))
      log_info("waiting for another suite that uses the same files");
    return stop == nullptr || stop() == 0;
  };
  if (file.lock(keeps_waiting) == Locking::unsupported)
    log_warning(fmt::format("no lock can be taken here ({}); run one suite at a time", std::strerror(errno)));
}

}  // namespace accelbench::suite
