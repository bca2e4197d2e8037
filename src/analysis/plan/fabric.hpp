// How long a transfer takes, inside a node and between nodes: as measured where it was, and else as assumed.
#pragma once

#include "accelbench/hardware.hpp"
#include "analysis/plan/traffic.hpp"

namespace accelbench {

/// The adapters of one node.
struct Network {
  int64_t adapters = 1;
  double gbit_per_s = 0;  ///< of each, one way

  bool operator==(const Network&) const = default;
  /// Such as 8x400Gbps.
  std::string name() const;
};

std::optional<Network> parse_network(std::string_view text);

/// What the all-gathers of a `probe` result say of the links among its ranks.
struct ProbedLinks {
  std::string file;
  std::string accelerator;
  int64_t ranks;
  double gb_per_s;
  double hop_s;
};

/// Throws BadInput.
ProbedLinks read_probed_links(const std::filesystem::path& path);

struct Fabric {
  int64_t per_node = 8;
  std::optional<Accelerator> datasheet;
  std::optional<Network> network;
  bool is_default_network = false;
  std::optional<ProbedLinks> probed_node;
  std::optional<ProbedLinks> probed_nodes;
  /// Bus bandwidths in GB/s that the user states, across all devices and within a group of hsdp.
  std::optional<double> bandwidth;
  std::optional<double> shard_bandwidth;
  std::optional<double> latency_us;  ///< of a hop between nodes

  /// Whether the time of a job on so many devices depends on `network`.
  bool uses_network(int64_t devices) const {
    return devices > per_node && network && !bandwidth && !probed_nodes;
  }
  /// Every group of a job's `devices` is taken to send at once. Throws BadInput if it needs an unknown link.
  double seconds(const Transfer& transfer, int64_t devices) const;
  std::vector<std::string> assumptions(const PlannedJob& planned) const;

 private:
  double inside_gb_per_s(int64_t ranks, int64_t stride) const;
  double between_gb_per_s() const;
  double inside_hop_s() const;
  double between_hop_s() const;
};

}  // namespace accelbench
