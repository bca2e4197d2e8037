#include "bench/cpu_wait.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>

#include "util/clock.hpp"

namespace accelbench {

void CpuWaitMeter::set_running(bool is_running) {
  const double sign = is_running ? -1 : 1;
  std::error_code unreadable;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", unreadable)) {
    int64_t ran_ns = 0;
    int64_t waited_ns = 0;
    if (!(std::ifstream(thread.path() / "schedstat") >> ran_ns >> waited_ns)) continue;
    waited_s_ += sign * static_cast<double>(waited_ns) / 1e9;
    is_counted_ = true;
  }
  elapsed_s_ += sign * monotonic_seconds();
}

std::optional<double> CpuWaitMeter::share() const {
  if (!is_counted_ || elapsed_s_ <= 0) return std::nullopt;
  return std::max(waited_s_, 0.0) / elapsed_s_;
}

}  // namespace accelbench
