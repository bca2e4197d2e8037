#include "bench/run_record.hpp"

#include <algorithm>
#include <functional>

namespace accelbench {

RunPlan RunPlan::continued_at(int64_t step) const {
  RunPlan rest = *this;
  rest.first_step = step;
  if (replicates == 0) return rest;
  const int64_t timeable = std::max<int64_t>(total_steps() - step - untimed_steps, 0);
  rest.steps_per_replicate = std::min(steps_per_replicate, timeable);
  rest.replicates = timeable == 0 ? 0 : std::min(replicates, timeable / rest.steps_per_replicate);
  rest.untimed_steps = total_steps() - rest.replicates * rest.steps_per_replicate;
  return rest;
}

std::vector<double> History::each_step(double StepRecord::* field) const {
  std::vector<double> values(steps.size());
  std::ranges::transform(steps, values.begin(), std::mem_fn(field));
  return values;
}

std::vector<recorded::ExpertLoad> expert_load_of(const std::vector<std::vector<double>>& tokens) {
  std::vector<recorded::ExpertLoad> layers;
  for (int64_t layer = 0; layer < std::ssize(tokens); ++layer) {
    const double even = mean(tokens[layer]);
    const auto [least, most] = std::ranges::minmax(tokens[layer]);
    if (even > 0)
      layers.push_back({layer, most / even, least / even, std::ranges::count(tokens[layer], 0.0)});
  }
  return layers;
}

}  // namespace accelbench
