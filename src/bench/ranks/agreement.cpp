#include "bench/ranks/agreement.hpp"

#include <algorithm>
#include <map>

#include "job/workload.hpp"
#include "util/host.hpp"
#include "util/text.hpp"

namespace accelbench {

Share share_devices(Ranks& ranks, const DeviceInfo& device) {
  const std::string host = host_name();
  // Containers may all have one host name, but a kernel has its own boot.
  const std::string boot = first_line("/proc/sys/kernel/random/boot_id");
  const std::string machine = host + boot;
  const int64_t on_machine = std::ranges::count(ranks.exchange(machine), Json(machine));
  // Scripts that set RANK themselves often leave out how many ranks a node has.
  const int64_t local_ranks = ranks.launch().local_ranks > 1 ? ranks.launch().local_ranks : on_machine;
  const Json own{
      {"host", host},
      {"boot", boot},
      {"cores", machine + allowed_cores()},
      {"gpu", device.is_gpu ? fmt::format("{}{}{}", machine, device.pci_address, device.index) : ""},
      {"local_ranks", local_ranks},
      {"bytes", device.free_memory_bytes / (device.is_gpu ? 1 : on_machine)}};
  Share share{{device.is_gpu, own["bytes"], local_ranks}, 0};
  std::map<std::string, size_t> owners;
  for (const Json& other : ranks.exchange(own)) {
    const size_t rank = share.machines.size();
    share.machines.push_back(other["boot"]);
    share.capacity.bytes = std::min(share.capacity.bytes, other["bytes"].get<double>());
    share.capacity.ranks_per_node =
        std::min(share.capacity.ranks_per_node, other["local_ranks"].get<int64_t>());
    share.ranks_on_these_cores += other["cores"] == own["cores"] ? 1 : 0;
    const auto [owner, is_new] = owners.emplace(other["gpu"], rank);
    if (is_new || owner->first.empty()) continue;
    throw SharedBadInput(fmt::format("ranks {} and {} would share one GPU on {}; start one rank for each GPU",
                                     owner->second, rank, other["host"].get<std::string>()));
  }
  return share;
}

void check_shard_groups(const Job& job, const Share& share) {
  if (job.execution.parallel != Parallel::hsdp || job.topology.shard_size > share.capacity.ranks_per_node)
    return;
  for (int64_t rank = 0; rank < job.topology.ranks; ++rank) {
    const int64_t first = rank - job.topology.index(Axis::dp_shard, rank);
    if (share.machines[rank] == share.machines[first]) continue;
    throw BadInput(
        fmt::format("ranks {} and {} are in one shard group but on two nodes, which is slow. Have the "
                    "launcher number the ranks node by node, with a --shard-size that divides a node's ranks",
                    first, rank));
  }
}

void require_agreement(Ranks& ranks, const std::function<Json()>& settings) {
  Json own;
  ranks.together([&] { own = settings(); });
  const std::vector<Json> all = ranks.exchange(own);
  for (size_t rank = 1; rank < all.size(); ++rank) {
    const std::vector<Difference> found = differences(all.front(), all[rank], "");
    if (!found.empty())
      throw SharedBadInput(fmt::format("ranks 0 and {} have different jobs: {}", rank, describe(found)));
  }
}

}  // namespace accelbench
