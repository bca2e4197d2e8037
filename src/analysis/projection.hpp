// The step time of a whole model on many devices, from measured slices of two depths and a bandwidth.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/job.hpp"
#include "core/json.hpp"
#include "core/statistics.hpp"

namespace accelbench {

inline constexpr std::string_view kPlanSchema = "accelbench.plan/1";

/// Seconds of one rank: for a micro-batch in the first three, and for a step with unsharded weights in the
/// last.
struct WorkSeconds {
  double data;
  double forward;
  double backward;
  double optimiser;
};

struct MeasuredSlice {
  std::string file;
  std::string accelerator;
  Json workload;
  Json execution;
  int64_t layers;
  int64_t recomputed_layers;
  WorkSeconds seconds;
  Json device;
  std::optional<Interval> spread;  ///< the interval of its rate, as factors of it
  std::vector<std::string> warnings;
};

/// From a throughput result. Throws BadInput.
MeasuredSlice read_slice(const std::filesystem::path& path);

/// The options that give the whole model of a slice, as far as its file records them.
Json options_of(const MeasuredSlice& slice);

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
/// depths, and ran alike.
ProjectedStep project_step(const Job& job, const std::string& accelerator, const MeasuredSlice& first,
                           const MeasuredSlice& second, const Bandwidths& bandwidths);

}  // namespace accelbench
