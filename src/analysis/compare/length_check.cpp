#include <algorithm>

#include "analysis/compare/checks.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Evaluations are numbered by the steps done before them, and training steps as the log counts.
int64_t steps_done(const TrainingLog& log, int64_t place, bool is_training) {
  if (log.unit == "sample") return place / log.samples_per_step.value_or(1);
  return is_training ? place + 1 - log.first_step.value_or(1) : place;
}

struct Extent {
  int64_t last = 0;  ///< the steps done at the last loss
  int64_t next = 1;  ///< and at the one that would have followed it
};

Extent extent_of(const TrainingLog& log, bool is_training) {
  const std::vector<int64_t>& steps = (is_training ? log.train_loss : log.eval_loss).steps;
  if (steps.empty()) return {};
  const int64_t last = steps_done(log, steps.back(), is_training);
  const int64_t before = steps.size() > 1 ? steps_done(log, steps[steps.size() - 2], is_training) : 0;
  return {last, last + std::max<int64_t>(last - before, 1)};
}

/// A table that lacks its first rows only seems to count from 1.
bool ends_on_the_same_row(const TrainingLog& table, const TrainingLog& other) {
  return table.is_first_step_inferred && !table.train_loss.empty() && !other.train_loss.empty() &&
         table.train_loss.steps.back() == other.train_loss.steps.back();
}

std::string own_early_end(const RunFile& run) {
  if (run.result.status != recorded::Status::complete) return "its " + run.result.status_text();
  return run.log.is_finished == false ? run.log.early_end : "";
}

}  // namespace

Check check_lengths(const Runs& runs, const CompareSettings& settings) {
  const bool is_training =
      std::ranges::none_of(runs, [](const RunFile* run) { return run->log.train_loss.empty(); });
  const auto last_of = [&](const RunFile* run) { return extent_of(run->log, is_training).last; };
  const RunFile& longest = *std::ranges::max(runs, {}, last_of);
  const int64_t wanted = settings.steps.value_or(last_of(&longest));
  for (const RunFile* run : runs) {
    const Extent extent = extent_of(run->log, is_training);
    std::string cause = settings.steps ? "" : own_early_end(*run);
    const bool is_whole =
        run->log.has_reached_target || (!settings.steps && ends_on_the_same_row(run->log, longest.log));
    if (cause.empty() && extent.next <= wanted && !is_whole) {
      cause = fmt::format("its losses cover {} steps, and {}{}", extent.last,
                          settings.steps ? "--steps asks for " : "those of " + longest.log.name + " cover ",
                          wanted);
    }
    if (cause.empty()) continue;
    const int64_t shortest = last_of(std::ranges::min(runs, {}, last_of));
    return {
        "Length", Outcome::inconclusive,
        fmt::format("{} stops early: {}. Run it to the end{}", run->log.name, cause,
                    shortest > 0 ? fmt::format(", or judge only the start with --steps {}", shortest) : "")};
  }
  return {"Length", Outcome::pass,
          settings.steps ? fmt::format("every run reaches step {}", wanted) : "no run stops early"};
}

TrainingLog first_steps_of(TrainingLog log, int64_t steps) {
  const auto cut = [&](Series& series, bool is_training) {
    const auto end = std::ranges::partition_point(
        series.steps, [&](int64_t place) { return steps_done(log, place, is_training) <= steps; });
    series.values.resize(end - series.steps.begin());
    series.steps.erase(end, series.steps.end());
  };
  cut(log.train_loss, true);
  cut(log.grad_norm, true);
  cut(log.eval_loss, false);
  for (auto& [name, series] : log.scores) cut(series, false);
  return log;
}

}  // namespace accelbench
