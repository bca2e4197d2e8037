#include "analysis/logs/speeds.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/logs/formats.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// In TensorBoard and W&B, the Trainer's names start with this.
constexpr std::string_view kTrainPrefix = "train/";

const Series& series_named(const NamedSeries& all, std::string_view name) {
  static const Series kNone;
  auto found = all.find(name);
  if (found == all.end()) found = all.find(fmt::format("{}{}", kTrainPrefix, name));
  return found == all.end() ? kNone : found->second;
}

/// Each line has the seconds since training began, and the mean rate over them.
std::vector<double> tokens_between_lines(const Series& rates, const Series& seconds) {
  std::vector<double> between;
  for (size_t i = 1; i < std::min(rates.steps.size(), seconds.steps.size()); ++i) {
    if (rates.steps[i] != seconds.steps[i]) break;
    const double elapsed = seconds.values[i] - seconds.values[i - 1];
    if (elapsed > 0)
      between.push_back((rates.values[i] * seconds.values[i] - rates.values[i - 1] * seconds.values[i - 1]) /
                        elapsed);
  }
  return between;
}

/// Many versions of the Trainer divide the work of all the planned steps by the time of those that ran, which
/// are fewer if the run was resumed or stopped early.
bool counts_steps_that_did_not_run(const NamedSeries& all, const Series& losses) {
  const Series& seconds = series_named(all, "train_runtime");
  const Series& rate = series_named(all, "train_steps_per_second");
  const Series& mean_loss = series_named(all, "train_loss");
  if (seconds.empty() || rate.empty()) return false;
  const auto last = static_cast<double>(seconds.steps.back());
  const double counted = rate.values.back() * seconds.values.back();
  const double rounding = 1 + 0.0005 * seconds.values.back() + 0.001 * counted;
  if (std::abs(counted - last) > rounding) return counted > last;
  if (mean_loss.empty() || losses.empty()) return false;
  // Those versions also divide the losses since the last start by all the steps.
  double sum = 0;
  for (size_t i = 1; i < losses.steps.size(); ++i)
    sum += losses.values[i] * static_cast<double>(losses.steps[i] - losses.steps[i - 1]);
  const int64_t first = losses.steps.front();
  const int64_t interval = losses.steps.size() > 1 ? losses.steps[1] - first : first;
  if (first > interval) return true;
  return mean_loss.values.back() * last < 0.99 * (sum + losses.values.front() * static_cast<double>(first));
}

void add_trainer_speeds(const NamedSeries& all, TrainingLog& log) {
  const Series& tokens = series_named(all, "train_tokens_per_second");
  add_speed(log.speeds, measures::kTrainerTokens,
            tokens_between_lines(tokens, series_named(all, "train_runtime")));
  if (counts_steps_that_did_not_run(all, log.train_loss)) {
    log.notes.emplace_back("its closing speed is left out, since the run was resumed or stopped early");
    return;
  }
  add_speed(log.speeds, measures::kTrainerSamples, series_named(all, "train_samples_per_second").values);
  if (tokens.values.size() == 1) add_speed(log.speeds, measures::kTrainerClosingTokens, tokens.values);
}

}  // namespace

std::string SpeedMeasure::unit() const {
  constexpr std::array kWork{"tokens/s", "samples/s", "steps/s", "in the logs' own unit"};
  constexpr std::array kScope{" per accelerator", " for the whole job", ""};
  return fmt::format("{}{}", kWork.at(static_cast<size_t>(work)), kScope.at(static_cast<size_t>(scope)));
}

void add_speed(std::vector<LoggedSpeed>& speeds, const SpeedMeasure& measure,
               std::span<const double> figures) {
  if (figures.empty()) return;
  const size_t left_out =
      measure.is_of_whole_run ? figures.size() - 1 : std::max<size_t>(figures.size() / 10, 1);
  std::vector<double> seconds;
  for (const double figure : figures.subspan(left_out)) {
    const double time = measure.seconds_per_unit > 0 ? figure * measure.seconds_per_unit : 1 / figure;
    if (time > 1e-15 && time < 1e15) seconds.push_back(time);
  }
  if (seconds.size() >= (measure.is_of_whole_run ? 1 : 2))
    speeds.push_back({&measure, {1 / median(seconds), step_noise(seconds, 0)}});
}

bool is_needed_for_speed(std::string_view name) {
  constexpr std::array<std::string_view, 10> kNames{"train_tokens_per_second",
                                                    "train_samples_per_second",
                                                    "train_steps_per_second",
                                                    "train_runtime",
                                                    "train_loss",
                                                    "throughput(tps)",
                                                    "tokens_per_second_per_gpu",
                                                    "perf/per_device_tokens_per_sec",
                                                    "iteration-time",
                                                    "train_step_timing in s"};
  if (name.starts_with(kTrainPrefix)) name.remove_prefix(kTrainPrefix.size());
  return std::ranges::find(kNames, name) != kNames.end();
}

void add_named_speeds(const NamedSeries& all, TrainingLog& log) {
  add_trainer_speeds(all, log);
  add_speed(log.speeds, measures::kTorchtitan, series_named(all, "throughput(tps)").values);
  add_speed(log.speeds, measures::kTorchtune, series_named(all, "tokens_per_second_per_gpu").values);
  add_speed(log.speeds, measures::kMaxText, series_named(all, "perf/per_device_tokens_per_sec").values);
  add_speed(log.speeds, measures::kNemo, series_named(all, "train_step_timing in s").values);
  std::vector<double> milliseconds = series_named(all, "iteration-time").values;
  for (double& time : milliseconds) time *= 1000;
  add_speed(log.speeds, measures::kMegatron, milliseconds);
}

}  // namespace accelbench
