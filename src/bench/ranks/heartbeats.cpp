#include "bench/ranks/heartbeats.hpp"

#include <algorithm>
#include <sstream>

#include "util/text.hpp"

namespace accelbench {

std::string heartbeat_key(int64_t rank) { return fmt::format("heartbeat/{}", rank); }

std::vector<Heartbeat> read_heartbeats(SharedStore& store, int64_t ranks) {
  std::vector<Heartbeat> heartbeats(ranks);
  for (int64_t rank = 0; rank < ranks; ++rank) {
    if (!store.has_all({heartbeat_key(rank)})) continue;
    Heartbeat& found = heartbeats[rank];
    std::istringstream(store.get_all({heartbeat_key(rank)}).front()) >> found.count >> found.meetings >>
        found.host;
  }
  return heartbeats;
}

std::string diagnosis(const std::vector<Heartbeat>& before, const std::vector<Heartbeat>& after,
                      const std::string& symptom) {
  constexpr size_t kMostNamed = 8;
  const auto [least, most] = std::ranges::minmax(after, {}, &Heartbeat::meetings);
  std::vector<std::string> silent;
  std::vector<std::string> behind;
  for (size_t rank = 0; rank < after.size(); ++rank) {
    const Heartbeat& last = after[rank];
    const std::string name = fmt::format("rank {}{}", rank, last.host.empty() ? "" : " on " + last.host);
    if (last.count == before[rank].count && silent.size() < kMostNamed) silent.push_back(name);
    if (last.meetings == least.meetings && last.meetings < most.meetings && behind.size() < kMostNamed)
      behind.push_back(name);
  }
  if (!silent.empty()) return fmt::format("lost {}, which died or was stopped: {}", join(silent), symptom);
  if (!behind.empty()) return fmt::format("{} hangs, or is far behind the others: {}", join(behind), symptom);
  return symptom + ", though every rank is alive: look at the devices and the network, or raise --timeout";
}

}  // namespace accelbench
