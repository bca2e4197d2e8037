// From timed replicates to rates.
#pragma once

#include <optional>
#include <vector>

#include "bench/ranks/rank_times.hpp"
#include "bench/run_record.hpp"
#include "job/hardware_table.hpp"
#include "result/statistics.hpp"
#include "util/log.hpp"

namespace accelbench {

/// The rates are for one accelerator, and all come from the replicate with the median tokens/s.
struct Throughput {
  std::vector<double> replicate_samples_per_s;
  std::vector<double> replicate_tokens_per_s;
  std::vector<double> step_seconds;
  double samples_per_s = 0;
  double tokens_per_s = 0;
  double causal_tflops = 0;
  double full_tflops = 0;
  double padding_share = 0;
  double timed_tokens = 0;
  std::optional<Peak> peak;
  std::optional<double> cpu_wait_share;
  /// None for a replayed graph. Until the others' are added, only this rank's.
  std::vector<RankTime> ranks;

  /// For one of the rates. Nothing for a single step.
  std::optional<Interval> interval_around(double rate) const;
  /// The mean over the ranks.
  std::optional<PhaseSeconds> phase_shares() const;
  std::optional<double> mfu() const {
    return peak ? std::optional(causal_tflops / peak->tflops) : std::nullopt;
  }
};

/// Nothing if the run diverged or failed, or no replicate is whole. Warns of what makes the figure doubtful.
std::optional<Throughput> measure_throughput(const Job& job, const RunRecord& record,
                                             const std::optional<Peak>& peak, Warnings& warnings);

}  // namespace accelbench
