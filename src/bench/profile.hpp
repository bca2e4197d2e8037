// Where a few untimed steps went, operation by operation, beside the least that each could take.
#pragma once

#include <span>

#include "bench/device_checks.hpp"
#include "bench/trainer.hpp"
#include "util/json.hpp"

namespace accelbench {

/// Of one step, as the mean over the profiled ones.
struct OperationTime {
  std::string name;
  double calls = 0;
  double seconds = 0;
  double flops = 0;
  double bytes = 0;
};

struct Profile {
  int64_t steps;
  Ceilings ceilings;
  std::vector<OperationTime> operations;  ///< longest first; they add up to a step

  double step_seconds() const;
  /// At the measured GEMM rate or the measured memory bandwidth, whichever takes longer.
  double floor_seconds(const OperationTime& operation) const;
};

/// `steps` are those that `spans` come from. What they took beyond the spans becomes two more operations.
Profile summarise_profile(const std::vector<OperationSpan>& spans, std::span<const StepRecord> steps,
                          const Ceilings& ceilings);

Json profile_json(const Profile& profile);
std::string profile_table(const Profile& profile);

}  // namespace accelbench
