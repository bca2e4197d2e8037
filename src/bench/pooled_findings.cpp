#include <algorithm>

#include "bench/ranks/ranks.hpp"
#include "bench/result.hpp"
#include "util/text.hpp"

namespace accelbench {

void pool_findings(Result& result, Ranks& ranks) {
  if (ranks.count() == 1) return;
  Json own{{"peak_bytes", result.engine.peak_bytes}, {"warnings", result.warnings.all()}};
  const bool has_times = result.throughput && !result.throughput->ranks.empty();
  if (has_times) {
    const RankTime& time = result.throughput->ranks.front();
    own["host"] = time.host;
    own["phases"] = time.phases;
    result.throughput->ranks.clear();
  }
  const std::vector<Json> all = ranks.exchange(own);
  for (size_t rank = 0; rank < all.size(); ++rank) {
    const Json& other = all[rank];
    result.engine.peak_bytes = std::max(result.engine.peak_bytes, other["peak_bytes"].get<int64_t>());
    if (has_times) result.throughput->ranks.push_back({other["host"], other["phases"]});
    for (const Json& warning : other["warnings"]) {
      if (std::find(own["warnings"].begin(), own["warnings"].end(), warning) == own["warnings"].end())
        result.warnings.add(fmt::format("rank {}: {}", rank, warning.get<std::string>()));
    }
  }
}

}  // namespace accelbench
