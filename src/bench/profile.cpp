#include "bench/profile.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "util/table.hpp"
#include "util/text.hpp"

namespace accelbench {

using recorded::ProfiledOperation;

Profile summarise_profile(const std::vector<OperationSpan>& spans, std::span<const StepRecord> steps,
                          const Ceilings& ceilings) {
  const double share = 1 / static_cast<double>(steps.size());
  std::map<std::string, ProfiledOperation> by_name;
  ProfiledOperation waiting{"waiting for other ranks"};
  ProfiledOperation rest{"all else"};
  for (const StepRecord& step : steps) {
    waiting.seconds +=
        share * step.phases.value_or(PhaseSeconds{})[static_cast<size_t>(Phase::communication)];
    rest.seconds += share * step.seconds;
  }
  rest.seconds -= waiting.seconds;
  for (const OperationSpan& span : spans) {
    ProfiledOperation& sum = by_name[span.name];
    sum.name = span.name;
    ++sum.calls;
    sum.seconds += share * span.seconds;
    sum.flops += share * span.flops;
    sum.bytes += share * span.bytes;
    rest.seconds -= share * span.seconds;
  }
  Profile profile{std::ssize(steps), 0, ceilings.flops_per_s / 1e12, ceilings.bytes_per_s / 1e9, {rest}};
  if (waiting.seconds > 0) profile.operations.push_back(waiting);
  for (const auto& [name, sum] : by_name) profile.operations.push_back(sum);
  std::ranges::sort(profile.operations, std::greater(), &ProfiledOperation::seconds);
  for (ProfiledOperation& operation : profile.operations) {
    operation.calls = std::llround(share * static_cast<double>(operation.calls));
    // At the measured GEMM rate or the measured memory bandwidth, whichever takes longer.
    operation.floor_seconds =
        std::max(operation.flops / ceilings.flops_per_s, operation.bytes / ceilings.bytes_per_s);
    profile.step_time_s += operation.seconds;
  }
  return profile;
}

std::string profile_table(const Profile& profile) {
  Table table;
  table.add({"Operation", "Calls", "Time", "Of a step", "Floor", "Floor over time", "Bound by"});
  double floors = 0;
  for (const ProfiledOperation& operation : profile.operations) {
    const double floor = operation.floor_seconds;
    floors += floor;
    std::vector<std::string> row{operation.name, floor > 0 ? grouped(operation.calls) : "",
                                 human_duration(operation.seconds),
                                 percent(operation.seconds / profile.step_time_s, 1)};
    const bool is_compute_bound =
        operation.flops / profile.matrix_tflops > 1e3 * operation.bytes / profile.memory_gb_per_s;
    if (floor > 0)
      row.insert(row.end(), {human_duration(floor), percent(floor / operation.seconds, 0),
                             is_compute_bound ? "compute" : "memory"});
    table.add(row);
  }
  table.add({"A step", "", human_duration(profile.step_time_s), "", human_duration(floors),
             percent(floors / profile.step_time_s, 0)});
  table.add(
      {fmt::format("Floors are at the measured {} TFLOP/s and {} GB/s. An operation whose data stays in a "
                   "cache can beat its floor.",
                   human_rate(profile.matrix_tflops), human_rate(profile.memory_gb_per_s))});
  return table.text();
}

}  // namespace accelbench
