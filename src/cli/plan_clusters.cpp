// From the lists and files that `plan` is given to the clusters that it plans for.
#include <bit>
#include <numeric>
#include <set>

#include "cli/placement.hpp"
#include "cli/plan_options.hpp"

namespace accelbench {
namespace {

/// A named accelerator need not be in this machine.
PlannedDevice planned_device(const PlanOptions& options, const std::string& name, int64_t devices) {
  const int64_t per_node = options.devices_per_node;
  if (name != "cpu") {
    const Accelerator row = HardwareTable(options.hardware).named(name);
    return {row.name, {true, row.memory_gib * 0x1p30, per_node}, row};
  }
  if (options.accelerators().size() > 1) options.refuse("accelerator", "a list may name only GPUs");
  Warnings warnings;
  const auto [device, accelerator, datasheet] = choose_device(options, warnings);
  const int64_t bytes = device.free_memory_bytes / (device.is_gpu ? 1 : std::min(devices, per_node));
  return {accelerator, {device.is_gpu, static_cast<double>(bytes), per_node}, datasheet};
}

std::vector<int64_t> device_counts(const PlanOptions& options) {
  if (!options.devices.empty()) return options.devices;
  const ParallelLayout layout = options.layout();
  const int64_t least = layout.tensor * layout.pipeline * std::lcm(layout.context, layout.expert);
  if (least > kLargestCount)
    options.refuse("devices", fmt::format("this layout needs {}, too many to plan", least));
  const int64_t per_node = options.devices_per_node;
  std::vector<int64_t> counts = rentable_counts(per_node, 8);
  std::erase_if(counts, [&](int64_t count) {
    const bool is_usual =
        count < per_node ? 2 * count == per_node : std::has_single_bit<uint64_t>(count / per_node);
    return !is_usual || count % least != 0;
  });
  return options.is_search() && !counts.empty() ? counts : std::vector{least};
}

Fabric fabric_of(const PlanOptions& options, const PlannedDevice& device,
                 const std::vector<ProbedLinks>& probes) {
  Fabric fabric{.per_node = options.devices_per_node,
                .datasheet = device.datasheet,
                .bandwidth = options.bandwidth,
                .shard_bandwidth = options.shard_bandwidth,
                .latency_us = options.latency_us};
  for (const ProbedLinks& probe : probes) {
    if (probe.accelerator != device.name) continue;
    const bool is_inside = probe.ranks <= fabric.per_node;
    std::optional<ProbedLinks>& place = is_inside ? fabric.probed_node : fabric.probed_nodes;
    if (place) {
      options.refuse("probe", fmt::format("{} and {} both measure {} on {}", place->file, probe.file,
                                          device.name, is_inside ? "one node" : "several nodes"));
    }
    place = probe;
  }
  // A projection from measurements alone takes no network unasked.
  if (options.networks.empty() && (options.slices.empty() || options.is_search())) {
    fabric.network = {fabric.per_node, 400};
    fabric.is_default_network = true;
  }
  return fabric;
}

/// What is of no planned accelerator is passed over with a warning, but some of an option's values must be
/// used.
void require_used(const PlanOptions& options, const std::string& option, const std::set<std::string>& given,
                  const std::vector<Cluster>& clusters) {
  std::set<std::string> unused = given;
  for (const Cluster& cluster : clusters) unused.erase(cluster.device.name);
  unused.erase("");
  for (const std::string& name : unused) {
    const std::string finding = fmt::format("{} is not among the planned accelerators", in_quotes(name));
    if (unused.size() == given.size()) options.refuse(option, finding);
    log_warning(fmt::format("--{}: {}", option, finding));
  }
}

}  // namespace

std::vector<Cluster> clusters_of(const PlanOptions& options, const std::vector<MeasuredSlice>& slices) {
  constexpr size_t kMostClusters = 128;
  const std::vector<std::string> names = options.accelerators();
  const std::vector<int64_t> counts = device_counts(options);
  if (const size_t all = names.size() * counts.size() * std::max<size_t>(options.networks.size(), 1);
      all > kMostClusters) {
    throw BadInput(
        fmt::format("--accelerator, --devices and --network make {} combinations, past the limit of {}", all,
                    kMostClusters));
  }
  std::vector<ProbedLinks> probes;
  std::ranges::transform(options.probes, std::back_inserter(probes), read_probed_links);

  std::vector<Cluster> clusters;
  for (const std::string& name : names) {
    for (const int64_t count : counts) {
      Cluster cluster{planned_device(options, name, count), count};
      cluster.fabric = fabric_of(options, cluster.device, probes);
      for (const std::string& key : {std::string(), cluster.device.name}) {
        if (options.mfu.contains(key)) cluster.mfu = options.mfu.at(key);
      }
      std::ranges::copy_if(slices, std::back_inserter(cluster.slices), [&](const MeasuredSlice& slice) {
        return slice.result.accelerator == cluster.device.name;
      });
      if (!cluster.slices.empty() && cluster.slices.size() != 2)
        options.refuse("slices", "it needs two files of " + cluster.device.name);
      if (options.networks.empty()) clusters.push_back(cluster);
      for (const Network& network : options.networks) {
        cluster.fabric.network = network;
        clusters.push_back(cluster);
        if (!cluster.fabric.uses_network(count)) break;
      }
    }
  }
  std::map<std::string, std::set<std::string>> given;
  for (const MeasuredSlice& slice : slices) given["slices"].insert(slice.result.accelerator);
  for (const ProbedLinks& probe : probes) given["probe"].insert(probe.accelerator);
  for (const auto& [name, mfu] : options.mfu) given["mfu"].insert(name);
  for (const auto& [option, accelerators] : given) require_used(options, option, accelerators, clusters);
  return clusters;
}

}  // namespace accelbench
