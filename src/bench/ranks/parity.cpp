#include "bench/ranks/parity.hpp"

#include <algorithm>
#include <map>

#include "util/text.hpp"

namespace accelbench {

std::string Disagreement::text() const {
  std::vector<std::string> numbers(ranks.size());
  std::ranges::transform(ranks, numbers.begin(), [](int64_t rank) { return std::to_string(rank); });
  if (!is_outvoted)
    return fmt::format("ranks {} disagree, and no majority says which is right", join(numbers));
  return ranks.size() == 1 ? fmt::format("rank {} disagrees with its replicas", ranks.front())
                           : fmt::format("ranks {} disagree with their replicas", join(numbers));
}

Disagreement find_disagreement(const std::vector<std::string>& digests, const Topology& topology) {
  Disagreement found;
  for (const int64_t shard : topology.group(Axis::dp_shard, 0)) {
    const std::vector<int64_t> replicas = topology.group(Axis::dp_replicate, shard);
    std::map<std::string, int64_t> votes;
    for (const int64_t rank : replicas) ++votes[digests[rank]];
    const auto is_majority = [&](const auto& entry) { return 2 * entry.second > topology.replicas(); };
    if (std::ranges::none_of(votes, is_majority)) found.is_outvoted = false;
    for (const int64_t rank : replicas) {
      if (!is_majority(*votes.find(digests[rank]))) found.ranks.push_back(rank);
    }
  }
  std::ranges::sort(found.ranks);
  return found;
}

}  // namespace accelbench
