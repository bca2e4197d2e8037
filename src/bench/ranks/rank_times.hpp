// What each rank spent a step on, and which of them the others wait for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/trainer.hpp"

namespace accelbench {

/// Means over the timed steps.
struct RankTime {
  std::string host;
  PhaseSeconds phases;

  double step_s() const;
  double waiting_s() const { return phases[static_cast<size_t>(Phase::communication)]; }
  double working_s() const { return step_s() - waiting_s(); }
};

struct Straggler {
  int64_t rank;
  double slower_by;  ///< its working time over the median of the others', less 1
};

/// All ranks' steps are as long as the slowest's, so it is known by its working time. Nothing under 10%.
std::optional<Straggler> find_straggler(const std::vector<RankTime>& ranks);

}  // namespace accelbench
