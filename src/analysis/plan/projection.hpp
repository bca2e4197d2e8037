// The step time of a whole model on many devices, from measured slices of two depths and a bandwidth.
#pragma once

#include "job/request.hpp"
#include "result/result.hpp"

namespace accelbench {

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
  recorded::Result result;
  int64_t layers;
  int64_t recomputed_layers;
  WorkSeconds seconds;
  std::optional<Interval> spread;  ///< the interval of its rate, as factors of it
};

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
  std::optional<Interval> spread;  ///< the interval of the rate, as factors of it, if both slices have one
  std::vector<std::string> warnings;
};

// Each of these throws BadInput.

MeasuredSlice read_slice(const std::filesystem::path& path);

/// The job of a slice with its whole model, as far as the file records it.
JobRequest request_of(const MeasuredSlice& slice);
/// Nothing for full fine-tuning.
std::optional<Lora> recorded_lora(const recorded::Result& result, const std::string& file);

/// Both must be of `job`'s model, batch and precision on `accelerator`, at two depths, and have run alike.
void require_slices_of(const Job& job, const std::string& accelerator, const MeasuredSlice& first,
                       const MeasuredSlice& second);

/// A time for each layer and one for the rest must explain both slices' seconds, beyond their noise. The
/// seconds are without recomputation.
void require_linear_times(const MeasuredSlice& shallow, double shallow_s, const MeasuredSlice& deep,
                          double deep_s);

/// Makes both of those checks.
ProjectedStep project_step(const Job& job, const std::string& accelerator, const MeasuredSlice& first,
                           const MeasuredSlice& second, const Bandwidths& bandwidths);

/// The least bus bandwidth, in GB/s, at which each pass's collectives end before its computation does.
double bandwidth_to_hide_collectives(const Job& job, double flops_per_s, int64_t ranks_per_node);

}  // namespace accelbench
