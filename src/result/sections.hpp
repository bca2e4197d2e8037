// The measured sections of a result. schemas/result.schema.json says what each field means, and
// keys.hpp gives its key. What a file may leave out is optional or empty.
#pragma once

#include <string>
#include <vector>

#include "job/hardware_table.hpp"
#include "result/rate_noise.hpp"

namespace accelbench::recorded {

/// What a rate counts.
enum class Counted { samples, tokens };

/// The key of one accelerator's rate, in every kind of file.
inline const char* rate_key(Counted what) {
  return what == Counted::samples ? "samples_per_sec_per_accelerator" : "tokens_per_sec_per_accelerator";
}

struct Intervals {
  double confidence = kConfidence;
  std::optional<Interval> samples, tokens;
};

struct Replicates {
  std::vector<double> samples_per_s, tokens_per_s;
};

struct RankTime {
  int64_t rank = 0;
  std::string host;
  std::optional<double> step_time_s, working_time_s, communication_share;
};

struct Straggler {
  int64_t rank = 0;
  std::string host;
  std::optional<double> slower_by;  ///< its working time over the median of the others', less 1
};

struct StepTimes {
  std::optional<double> min, p50, p90, p99, max;
};

/// Rates are those of one accelerator, except for the totals.
struct Throughput {
  double samples_per_s = 0;
  double tokens_per_s = 0;
  std::optional<double> total_samples_per_s, total_tokens_per_s;
  Intervals intervals;  ///< as stored; `spread` gives the one to use
  std::optional<double> tflops;
  std::string flops_convention;
  std::optional<double> full_tflops, mfu;
  std::optional<Peak> peak;
  std::optional<double> padding_share, cpu_wait_share;
  nlohmann::ordered_map<std::string, double> phase_shares;
  std::vector<RankTime> ranks;
  std::optional<Straggler> straggler;
  std::optional<int64_t> warmup_steps, steps_per_replicate;
  Replicates replicates;
  StepTimes step_time_s;
  std::vector<double> step_times_s;
  std::vector<double> step_tokens;  ///< only if padding was skipped, so that a step's time follows them

  /// The step times, each as if its step had the mean number of tokens.
  std::vector<double> even_step_times_s() const;
  double rate(Counted what) const { return what == Counted::tokens ? tokens_per_s : samples_per_s; }
  /// From the step times, or else from the replicates. Nothing unless there are two of either.
  std::optional<RateNoise> noise(Counted what = Counted::tokens) const;
  /// The confidence interval of a rate, and the same as factors of that rate.
  std::optional<Interval> interval(Counted what) const;
  std::optional<Interval> spread(Counted what) const;
};

struct Memory {
  std::optional<double> peak_bytes, model_state_bytes;
};

struct Telemetry {
  std::string source;
  int64_t readings = 0;
  std::optional<double> joules, tokens_per_joule;
  std::optional<double> mean_watts, max_watts, limit_watts, max_celsius;
  std::optional<double> mean_core_mhz, min_core_mhz, mean_memory_mhz;
  std::optional<double> power_capped_share;
  std::optional<double> throttled_share;  ///< for any other reason
  std::vector<std::string> throttled_by;
};

/// Of one step, as the mean over the profiled ones.
struct ProfiledOperation {
  std::string name;
  int64_t calls = 0;
  double seconds = 0, floor_seconds = 0, flops = 0, bytes = 0;
};

struct Profile {
  int64_t steps = 0;
  double step_time_s = 0, matrix_tflops = 0, memory_gb_per_s = 0;
  std::vector<ProfiledOperation> operations;  ///< longest first; they add up to a step
};

struct CheckpointSave {
  int64_t step = 0;
  double seconds = 0;
  std::optional<double> bytes;
};

struct Checkpoints {
  std::vector<CheckpointSave> saves;
  std::optional<double> restore_seconds;

  std::vector<double> save_seconds() const;
};

struct ParityFailure {
  int64_t step = 0;
  std::vector<int64_t> ranks;
  std::optional<int64_t> restored_step;
};

struct Parity {
  int64_t checks = 0;
  std::vector<ParityFailure> failures;
};

struct BurnIn {
  double duration_s = 0;
  std::optional<double> speed_drift;  ///< the last quarter's speed over the first's, less 1
  std::optional<Interval> drift_interval;
};

/// Which device a rank ran on. What the driver does not give is empty.
struct DeviceIdentity {
  int64_t rank = 0;
  std::string host, uuid, pci_address, vbios;
};

/// Of one layer, over the steps that the process took. The first two are shares of an even load.
struct ExpertLoad {
  int64_t layer = 0;
  double busiest = 0, quietest = 0;
  int64_t idle_experts = 0;
};

struct HeldOut {
  std::optional<int64_t> samples;
  std::string digest;
  std::vector<int64_t> steps;  ///< ascending, one for each loss
  std::vector<double> losses;
};

}  // namespace accelbench::recorded
