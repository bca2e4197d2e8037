#include "analysis/plan/fabric.hpp"

#include <cmath>

#include "util/text.hpp"

namespace accelbench {
namespace {

// Assumptions. The latencies are those that NCCL's tuning model has given a hop of a ring.
constexpr double kLinkEfficiency = 0.8;
constexpr double kAdapterEfficiency = 0.9;
constexpr double kInsideHopUs = 3.4;
constexpr double kBetweenHopUs = 9.6;

std::string probe_assumption(const ProbedLinks& links, const char* where) {
  return fmt::format("{}, collectives reach {} GB/s with {} us a hop, as {} measured on {} ranks", where,
                     significant(links.gb_per_s, 3), significant(links.hop_s * 1e6, 3), links.file,
                     links.ranks);
}

}  // namespace

std::string Network::name() const { return fmt::format("{}x{:g}Gbps", adapters, gbit_per_s); }

std::optional<Network> parse_network(std::string_view text) {
  if (text.ends_with("GBps")) return std::nullopt;  // those would be bytes
  const std::string word = lowercase(replaced(text, "b/s", "bps"));
  if (!word.ends_with("gbps") && !word.ends_with("tbps")) return std::nullopt;
  const size_t times = word.find('x');
  const size_t start = times == std::string::npos ? 0 : times + 1;
  const int64_t adapters = start == 0 ? 1 : parse_integer(word.substr(0, times)).value_or(0);
  const double rate = parse_double(word.substr(start, word.size() - 4 - start)).value_or(0) *
                      (word.ends_with("tbps") ? 1000 : 1);
  const bool is_sound = adapters >= 1 && adapters <= 1024 && rate >= 1e-3 && rate <= 1e6;
  return is_sound ? std::optional(Network{adapters, rate}) : std::nullopt;
}

double Fabric::inside_gb_per_s(int64_t ranks, int64_t stride) const {
  // On a mesh, a group has only the links between its own members.
  const auto mesh_share = [&](int64_t members) {
    if (!datasheet || !datasheet->mesh_peers) return 1.0;
    return std::min(static_cast<double>(members - 1) / static_cast<double>(*datasheet->mesh_peers), 1.0);
  };
  if (probed_node) return probed_node->gb_per_s * mesh_share(ranks) / mesh_share(probed_node->ranks);
  if (!datasheet || !datasheet->link_gb_per_s) {
    if (bandwidth || probed_nodes) return between_gb_per_s();
    throw BadInput(
        "a projection onto several devices needs --bandwidth or --probe, or link_gb_per_s in the "
        "accelerator's "
        "row of the hardware table");
  }
  const double link = *datasheet->link_gb_per_s;
  const double both_ways = ranks * stride > 2 ? datasheet->pcie_gb_per_s.value_or(link) : link;
  return both_ways / 2 * kLinkEfficiency * mesh_share(ranks);
}

double Fabric::between_gb_per_s() const {
  if (bandwidth) return *bandwidth;
  if (probed_nodes) return probed_nodes->gb_per_s;
  if (!network)
    throw BadInput(
        "a projection onto several nodes needs --network, or --bandwidth or --probe to give a measured one");
  return static_cast<double>(network->adapters) * network->gbit_per_s / 8 * kAdapterEfficiency;
}

double Fabric::inside_hop_s() const {
  if (bandwidth) return 0;
  return probed_node ? probed_node->hop_s : probed_nodes ? probed_nodes->hop_s : kInsideHopUs * 1e-6;
}

double Fabric::between_hop_s() const {
  if (latency_us) return *latency_us * 1e-6;
  if (bandwidth) return 0;
  if (!probed_nodes) return kBetweenHopUs * 1e-6;
  // The probe's ring had hops of both kinds.
  const auto hops = static_cast<double>(probed_nodes->ranks - 1);
  const int64_t crossings = (probed_nodes->ranks - 1) / per_node;
  return std::max(
      inside_hop_s() + (probed_nodes->hop_s - inside_hop_s()) * hops / static_cast<double>(crossings),
      probed_nodes->hop_s);
}

double Fabric::seconds(const Transfer& transfer, int64_t devices) const {
  const auto& [kind, ranks, stride, bytes, calls, is_in_hsdp_group] = transfer;
  if (ranks == 1 || bytes == 0) return 0;
  const double gigabytes = bytes / 1e9;
  // Groups that do not tile a node have members on both sides of its edge.
  const bool is_inside = devices <= per_node || per_node % (ranks * stride) == 0;
  const int64_t local = is_inside ? ranks : std::clamp<int64_t>(per_node / stride, 1, ranks - 1);
  const int64_t crossings = (ranks - 1) / local;
  const double latency_s =
      calls * (kind != Transfer::Kind::ring ? (is_inside ? inside_hop_s() : between_hop_s())
                                            : static_cast<double>(ranks - 1 - crossings) * inside_hop_s() +
                                                  static_cast<double>(crossings) * between_hop_s());
  if (is_in_hsdp_group && (shard_bandwidth || bandwidth))
    return latency_s + gigabytes / (shard_bandwidth ? *shard_bandwidth : *bandwidth);
  if (is_inside) {
    if (bandwidth && devices <= per_node) return latency_s + gigabytes / *bandwidth;
    return latency_s + gigabytes / inside_gb_per_s(kind == Transfer::Kind::send ? 2 : ranks, stride);
  }

  // A ring leaves each node once, and shares its adapters with the other rings there.
  const double ring_s = gigabytes * static_cast<double>(std::min(stride, per_node)) / between_gb_per_s();
  if (kind == Transfer::Kind::send) return latency_s + ring_s;
  const double inside_s = local > 1 ? gigabytes / inside_gb_per_s(local, stride) : 0;
  if (kind == Transfer::Kind::ring)
    return latency_s + (uses_network(devices) ? std::max(ring_s, inside_s) : ring_s);
  const double leaving = static_cast<double>(ranks - local) / static_cast<double>(ranks - 1);
  return latency_s + std::max(gigabytes * leaving * static_cast<double>(per_node) / between_gb_per_s(),
                              inside_s * (1 - leaving));
}

std::vector<std::string> Fabric::assumptions(const PlannedJob& planned) const {
  const int64_t devices = planned.devices();
  std::vector<std::string> found;
  if (devices == 1) return found;
  const bool has_groups = planned.shards(false) > 1 && planned.shards(false) < planned.copies(false);
  if (bandwidth) {
    found.push_back(fmt::format(
        "collectives reach {:g} GB/s of bus bandwidth on {} devices, with {}", *bandwidth, devices,
        latency_us ? fmt::format("{:g} us a hop between nodes", *latency_us) : "no latency"));
  }
  if (shard_bandwidth && has_groups)
    found.push_back(fmt::format("collectives reach {:g} GB/s within a shard group", *shard_bandwidth));
  if (bandwidth && (devices <= per_node || planned.layout.is_plain())) return found;
  if (probed_node) {
    found.push_back(probe_assumption(*probed_node, "inside a node"));
  } else if (datasheet && datasheet->link_gb_per_s) {
    found.push_back(
        fmt::format("inside a node of {} {}, collectives reach {:g} GB/s, which is {} of the datasheet's one "
                    "way, with {} us a hop",
                    per_node, datasheet->name, inside_gb_per_s(per_node, 1), percent(kLinkEfficiency, 0),
                    significant(inside_hop_s() * 1e6, 3)));
  }
  if (datasheet && datasheet->mesh_peers)
    found.push_back(
        fmt::format("a smaller group of {} has only the links between its members", datasheet->name));
  if (probed_nodes && !bandwidth && devices > per_node)
    found.push_back(probe_assumption(*probed_nodes, "between nodes"));
  if (uses_network(devices)) {
    found.push_back(fmt::format("a node has {}{}, of which collectives reach {}, with {:g} us a hop",
                                network->name(), is_default_network ? " (set it with --network)" : "",
                                percent(kAdapterEfficiency, 0), between_hop_s() * 1e6));
  }
  return found;
}

}  // namespace accelbench
