#include "bench/ranks/rank_times.hpp"

#include <algorithm>
#include <numeric>

#include "result/statistics.hpp"

namespace accelbench {
namespace {

double lag_of(int64_t rank, std::vector<double> times) {
  const double own = times[rank];
  times.erase(times.begin() + rank);
  return own / median(times) - 1;
}

}  // namespace

double RankTime::step_s() const { return std::accumulate(phases.begin(), phases.end(), 0.0); }

std::optional<Straggler> find_straggler(const std::vector<RankTime>& ranks) {
  constexpr double kNotableLag = 0.1;
  if (ranks.size() < 2) return std::nullopt;
  std::vector<double> working;
  std::vector<double> per_flop;
  for (const RankTime& rank : ranks) {
    working.push_back(rank.working_s());
    per_flop.push_back(rank.working_s() / std::max(rank.flops, 1.0));
  }
  // A rank that drew longer samples works longer, and one that drew shorter ones takes longer for each FLOP.
  std::vector<double> lags;
  lags.reserve(ranks.size());
  for (int64_t rank = 0; rank < std::ssize(ranks); ++rank)
    lags.push_back(std::min(lag_of(rank, working), lag_of(rank, per_flop)));
  const int64_t slowest = std::ranges::max_element(lags) - lags.begin();
  const double lag = lags[slowest];
  return lag > kNotableLag ? std::optional(Straggler{slowest, ranks[slowest].host, lag}) : std::nullopt;
}

}  // namespace accelbench
