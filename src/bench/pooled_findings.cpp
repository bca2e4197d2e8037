#include <algorithm>

#include "bench/ranks/ranks.hpp"
#include "bench/result.hpp"
#include "util/host.hpp"
#include "util/text.hpp"

namespace accelbench {

std::vector<recorded::DeviceIdentity> identify_devices(const DeviceInfo& device, Ranks& ranks) {
  const auto [uuid, vbios] = identify_board(device);
  std::vector<recorded::DeviceIdentity> devices;
  for (const Json& found : ranks.exchange({host_name(), uuid, device.pci_address, vbios}))
    devices.push_back({std::ssize(devices), found[0], found[1], found[2], found[3]});
  return devices;
}

void pool_findings(TrainingRun& training, Ranks& ranks) {
  if (ranks.count() == 1) return;
  Json own{{"peak_bytes", training.engine.peak_bytes}, {"warnings", training.warnings.all()}};
  const std::optional<RankTime> time = training.throughput ? own_time(training.record) : std::nullopt;
  if (time) own.update({{"host", time->host}, {"phases", time->phases}, {"flops", time->flops}});
  std::vector<RankTime> times;
  const std::vector<Json> all = ranks.exchange(own);
  for (size_t rank = 0; rank < all.size(); ++rank) {
    const Json& other = all[rank];
    training.engine.peak_bytes = std::max(training.engine.peak_bytes, other["peak_bytes"].get<int64_t>());
    if (time) times.push_back({other["host"], other["phases"], other["flops"]});
    for (const Json& warning : other["warnings"]) {
      if (std::find(own["warnings"].begin(), own["warnings"].end(), warning) == own["warnings"].end())
        training.warnings.add(fmt::format("rank {}: {}", rank, warning.get<std::string>()));
    }
  }
  if (time) set_rank_times(*training.throughput, times);
}

}  // namespace accelbench
