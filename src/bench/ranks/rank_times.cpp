#include "bench/ranks/rank_times.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "result/statistics.hpp"

namespace accelbench {

double RankTime::step_s() const { return std::accumulate(phases.begin(), phases.end(), 0.0); }

std::optional<Straggler> find_straggler(const std::vector<RankTime>& ranks) {
  constexpr double kNotableLag = 0.1;
  if (ranks.size() < 2) return std::nullopt;
  std::vector<double> working(ranks.size());
  std::ranges::transform(ranks, working.begin(), std::mem_fn(&RankTime::working_s));
  const int64_t slowest = std::ranges::max_element(working) - working.begin();
  working.erase(working.begin() + slowest);
  const double lag = ranks[slowest].working_s() / median(working) - 1;
  return lag > kNotableLag ? std::optional(Straggler{slowest, ranks[slowest].host, lag}) : std::nullopt;
}

}  // namespace accelbench
