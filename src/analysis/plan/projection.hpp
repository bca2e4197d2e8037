// The step time of a whole model on many devices, from measured slices of two depths and a bandwidth.
#pragma once

#include "analysis/plan/slice.hpp"

namespace accelbench {

/// Bus bandwidths in GB/s, as `probe` gives them.
struct Bandwidths {
  std::optional<double> all_ranks;
  std::optional<double> shard_group;  ///< for hsdp; without it, the first
  int64_t ranks_per_node;
};

struct ProjectedStep {
  double seconds;
  double seconds_without_overlap;
  double waiting_seconds;
  std::vector<std::string> assumptions;
  std::optional<Interval> seconds_interval;  ///< from the ends of the slices' intervals, if both have one
  std::vector<std::string> warnings;
};

/// Throws BadInput unless the slices are of `job`'s model, shape and precision, on `accelerator`, at two
/// depths, ran alike, and took times that their layers explain.
ProjectedStep project_step(const Job& job, const std::string& accelerator, const MeasuredSlice& first,
                           const MeasuredSlice& second, const Bandwidths& bandwidths);

/// The least bus bandwidth, in GB/s, at which each pass's collectives end before its computation does.
double bandwidth_to_hide_collectives(const Job& job, double flops_per_s, int64_t ranks_per_node);

}  // namespace accelbench
