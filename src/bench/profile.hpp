// Where a few untimed steps went, operation by operation, beside the least that each could take.
#pragma once

#include <span>

#include "bench/device_checks.hpp"
#include "bench/trainer.hpp"
#include "result/sections.hpp"

namespace accelbench {

using recorded::Profile;

/// `steps` are those that `spans` come from. What they took beyond the spans becomes two more operations.
Profile summarise_profile(const std::vector<OperationSpan>& spans, std::span<const StepRecord> steps,
                          const Ceilings& ceilings);

std::string profile_table(const Profile& profile);
/// In the Trace Event format, which Perfetto opens.
std::string trace_text(const std::vector<OperationSpan>& spans, const std::string& device);

}  // namespace accelbench
