// The speeds that other tools log. No two tools count alike, so a speed compares only with one of its own
// measure.
#pragma once

#include <span>
#include <vector>

#include "result/rate_noise.hpp"

namespace accelbench {

struct SpeedMeasure {
  enum class Work { tokens, samples, steps, unknown };
  enum class Scope { device, job, unknown };

  const char* name;  ///< for people
  Work work;
  Scope scope;
  /// One figure for the whole run, with its warm-up, evaluations and saves. Otherwise each line has its own.
  bool is_of_whole_run = false;
  /// If the log gives the time of a step rather than a rate, its unit.
  double seconds_per_unit = 0;

  /// Such as "tokens/s per accelerator".
  std::string unit() const;
};

/// A measure is known by its address.
namespace measures {
using enum SpeedMeasure::Work;
using Scope = SpeedMeasure::Scope;

inline constexpr SpeedMeasure kTorchtitan{"torchtitan's tps", tokens, Scope::device};
inline constexpr SpeedMeasure kTorchtune{"tokens_per_second_per_gpu", tokens, Scope::device};
inline constexpr SpeedMeasure kMaxText{"MaxText's Tokens/s/device", tokens, Scope::device};
inline constexpr SpeedMeasure kMegatron{"Megatron's time per iteration", steps, Scope::job, false, 1e-3};
inline constexpr SpeedMeasure kMegatronSamples{"Megatron's batch size over its time per iteration", samples,
                                               Scope::job};
inline constexpr SpeedMeasure kNemo{"NeMo's train_step_timing", steps, Scope::job, false, 1};
inline constexpr SpeedMeasure kTrainerTokens{"the Trainer's tokens between two lines", tokens, Scope::job};
inline constexpr SpeedMeasure kTrainerSamples{"the Trainer's train_samples_per_second", samples, Scope::job,
                                              true};
/// Transformers has given this name to the rate of one device, and to that of all.
inline constexpr SpeedMeasure kTrainerClosingTokens{"the Trainer's closing train_tokens_per_second", tokens,
                                                    Scope::unknown, true};
inline constexpr SpeedMeasure kPattern{"the speed of --pattern", SpeedMeasure::Work::unknown, Scope::unknown};
}  // namespace measures

struct LoggedSpeed {
  const SpeedMeasure* measure;
  MeasuredRate rate;
};

/// Adds the median of the lines' `figures` after the first tenth, which warms up, if two or more are left.
void add_speed(std::vector<LoggedSpeed>& speeds, const SpeedMeasure& measure,
               std::span<const double> figures);

}  // namespace accelbench
