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

Disagreement find_disagreement(const std::vector<std::string>& digests, int64_t shard_size) {
  const int64_t replicas = std::ssize(digests) / shard_size;
  Disagreement found;
  for (int64_t shard = 0; shard < shard_size; ++shard) {
    std::map<std::string, int64_t> votes;
    for (int64_t rank = shard; rank < std::ssize(digests); rank += shard_size) ++votes[digests[rank]];
    const auto is_majority = [&](const auto& entry) { return 2 * entry.second > replicas; };
    if (std::ranges::none_of(votes, is_majority)) found.is_outvoted = false;
    for (int64_t rank = shard; rank < std::ssize(digests); rank += shard_size) {
      if (!is_majority(*votes.find(digests[rank]))) found.ranks.push_back(rank);
    }
  }
  std::ranges::sort(found.ranks);
  return found;
}

}  // namespace accelbench
