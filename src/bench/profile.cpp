#include "bench/profile.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "util/table.hpp"
#include "util/text.hpp"

namespace accelbench {

double Profile::step_seconds() const {
  double total = 0;
  for (const OperationTime& operation : operations) total += operation.seconds;
  return total;
}

double Profile::floor_seconds(const OperationTime& operation) const {
  return std::max(operation.flops / ceilings.flops_per_s, operation.bytes / ceilings.bytes_per_s);
}

Profile summarise_profile(const std::vector<OperationSpan>& spans, std::span<const StepRecord> steps,
                          const Ceilings& ceilings) {
  const double share = 1 / static_cast<double>(steps.size());
  std::map<std::string, OperationTime> by_name;
  OperationTime waiting{"waiting for other ranks"};
  OperationTime rest{"all else"};
  for (const StepRecord& step : steps) {
    waiting.seconds +=
        share * step.phases.value_or(PhaseSeconds{})[static_cast<size_t>(Phase::communication)];
    rest.seconds += share * step.seconds;
  }
  rest.seconds -= waiting.seconds;
  for (const OperationSpan& span : spans) {
    OperationTime& sum = by_name[span.name];
    sum = {span.name, sum.calls + share, sum.seconds + share * span.seconds, sum.flops + share * span.flops,
           sum.bytes + share * span.bytes};
    rest.seconds -= share * span.seconds;
  }
  Profile profile{std::ssize(steps), ceilings, {rest}};
  if (waiting.seconds > 0) profile.operations.push_back(waiting);
  for (const auto& [name, sum] : by_name) profile.operations.push_back(sum);
  std::ranges::sort(profile.operations, std::greater(), &OperationTime::seconds);
  return profile;
}

Json profile_json(const Profile& profile) {
  Json json{{"steps", profile.steps},
            {"step_time_s", profile.step_seconds()},
            {"matrix_tflops", profile.ceilings.flops_per_s / 1e12},
            {"memory_gb_per_s", profile.ceilings.bytes_per_s / 1e9}};
  for (const OperationTime& operation : profile.operations) {
    json["operations"].push_back({{"name", operation.name},
                                  {"calls", std::llround(operation.calls)},
                                  {"seconds", operation.seconds},
                                  {"floor_seconds", profile.floor_seconds(operation)},
                                  {"flops", operation.flops},
                                  {"bytes", operation.bytes}});
  }
  return json;
}

std::string profile_table(const Profile& profile) {
  Table table;
  table.add({"Operation", "Calls", "Time", "Of a step", "Floor", "Floor over time", "Bound by"});
  double floors = 0;
  for (const OperationTime& operation : profile.operations) {
    const double floor = profile.floor_seconds(operation);
    floors += floor;
    std::vector<std::string> row{operation.name, floor > 0 ? grouped(std::llround(operation.calls)) : "",
                                 human_duration(operation.seconds),
                                 percent(operation.seconds / profile.step_seconds(), 1)};
    const bool is_compute_bound = floor > operation.bytes / profile.ceilings.bytes_per_s;
    if (floor > 0)
      row.insert(row.end(), {human_duration(floor), percent(floor / operation.seconds, 0),
                             is_compute_bound ? "compute" : "memory"});
    table.add(row);
  }
  table.add({"A step", "", human_duration(profile.step_seconds()), "", human_duration(floors),
             percent(floors / profile.step_seconds(), 0)});
  table.add({fmt::format(
      "Floors are at the measured {} TFLOP/s and {} GB/s. What stays in a cache can beat its floor.",
      human_rate(profile.ceilings.flops_per_s / 1e12), human_rate(profile.ceilings.bytes_per_s / 1e9))});
  return table.text();
}

}  // namespace accelbench
