// What each rank spent a step on, and which of them the others wait for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/trainer.hpp"
#include "result/sections.hpp"

namespace accelbench {

/// Means over the timed steps.
struct RankTime {
  std::string host;
  PhaseSeconds phases;
  double flops = 0;  ///< of all those steps, if ranks differ in them because they skip padding

  double step_s() const;
  double waiting_s() const { return phases[static_cast<size_t>(Phase::communication)]; }
  double working_s() const { return step_s() - waiting_s(); }
};

using recorded::Straggler;

/// All ranks' steps are as long as the slowest's, so it is known by its working time. Nothing under 10%.
std::optional<Straggler> find_straggler(const std::vector<RankTime>& ranks);

}  // namespace accelbench
