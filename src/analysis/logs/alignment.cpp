#include "analysis/logs/alignment.hpp"

#include <algorithm>

#include "util/text.hpp"

namespace accelbench {
namespace {

/// Calls `take(i, j)` wherever a.steps[i] equals b.steps[j] + shift.
template <typename Take>
void for_each_shared(const Series& a, const Series& b, int64_t shift, Take take) {
  for (size_t i = 0, j = 0; i < a.steps.size() && j < b.steps.size();) {
    const int64_t lead = a.steps[i] - (b.steps[j] + shift);
    if (lead == 0) take(i, j);
    if (lead <= 0) ++i;
    if (lead >= 0) ++j;
  }
}

PairedSeries pair_points(const Series& a, const Series& b, int64_t shift) {
  PairedSeries paired;
  for_each_shared(a, b, shift, [&](size_t i, size_t j) { paired.add(a.steps[i], a.values[i], b.values[j]); });
  return paired;
}

/// What to add to the candidate's training steps to number them as the reference does.
int64_t numbering_shift(const TrainingLog& reference, const TrainingLog& candidate) {
  const int inferred = int{reference.is_first_step_inferred} + int{candidate.is_first_step_inferred};
  const int64_t shift = reference.first_step.value_or(1) - candidate.first_step.value_or(1);
  if (shift == 0 || inferred == 0) return shift;
  if (inferred == 2 && !(reference.first_step && candidate.first_step)) return 0;
  // A table that starts later may only lack its first rows.
  const Series& a = reference.train_loss;
  const Series& b = candidate.train_loss;
  if (a.empty() || b.empty() || a.steps.back() == b.steps.back()) return 0;
  return pair_points(a, b, shift).steps.size() >= pair_points(a, b, 0).steps.size() ? shift : 0;
}

/// The mean training loss over the steps after `start()`, up to those of one point. It can widen backwards.
class LossWindow {
 public:
  LossWindow(const TrainingLog& log, size_t last, int64_t shift) : log_(log), first_(last), shift_(shift) {
    take_in_first();
  }

  int64_t start() const { return start_ + shift_; }
  double mean() const { return mean_; }

  /// False if the log says nothing of the step before the window.
  bool widen() {
    if (first_ == 0 || log_.train_loss.steps[first_ - 1] != start_) return false;
    --first_;
    take_in_first();
    return true;
  }

 private:
  void take_in_first() {
    const std::vector<int64_t>& steps = log_.train_loss.steps;
    const int64_t step = steps[first_];
    start_ = step - 1;
    if (log_.averages_between_logs) {
      const int64_t first_start = steps.size() > 1 ? std::max<int64_t>(2 * steps[0] - steps[1], 0) : 0;
      start_ = std::min(start_, first_ > 0 ? steps[first_ - 1] : first_start);
    }
    const auto added = static_cast<double>(step - start_);
    count_ += added;
    mean_ += (log_.train_loss.values[first_] - mean_) * (added / count_);
  }

  const TrainingLog& log_;
  size_t first_;
  int64_t shift_;
  int64_t start_ = 0;
  double count_ = 0;
  double mean_ = 0;
};

/// The shared points at which both logs give a mean over the very same steps.
PairedSeries pair_like_means(const TrainingLog& reference, const TrainingLog& candidate, int64_t shift,
                             std::vector<std::string>& notes) {
  PairedSeries paired;
  bool has_averaged = false;
  for_each_shared(reference.train_loss, candidate.train_loss, shift, [&](size_t i, size_t j) {
    LossWindow a(reference, i, 0);
    LossWindow b(candidate, j, shift);
    const bool needs_averaging = a.start() != b.start();
    while (a.start() != b.start()) {
      if (!(a.start() > b.start() ? a : b).widen()) return;
    }
    has_averaged = has_averaged || needs_averaging;
    paired.add(reference.train_loss.steps[i], a.mean(), b.mean());
  });
  if (has_averaged)
    notes.emplace_back("the logging intervals differ; losses are averaged over the same steps");
  return paired;
}

PairedSeries pair_training_losses(const TrainingLog& reference, const TrainingLog& candidate, int64_t shift,
                                  std::vector<std::string>& notes) {
  PairedSeries points = pair_points(reference.train_loss, candidate.train_loss, shift);
  if (points.steps.empty()) return points;
  std::vector<std::string> averaging_notes;
  PairedSeries means = pair_like_means(reference, candidate, shift, averaging_notes);
  // A window at either log's edge may have no match, and is left out.
  if (!means.steps.empty() && means.steps.size() + 2 >= points.steps.size()) {
    notes.insert(notes.end(), averaging_notes.begin(), averaging_notes.end());
    return means;
  }
  notes.push_back(
      fmt::format("{} logs the mean of several steps and the other file may log single steps, which would "
                  "differ by noise alone",
                  (reference.averages_between_logs ? reference : candidate).name));
  return points;
}

/// `log` counted in the other unit, at the points that fall on a whole step.
TrainingLog recounted(TrainingLog log, int64_t samples_per_step) {
  const bool is_in_samples = log.unit == "sample";
  for (Series* series : {&log.train_loss, &log.grad_norm, &log.eval_loss}) {
    const int64_t offset = is_in_samples || series == &log.eval_loss ? 0 : 1 - log.first_step.value_or(1);
    Series converted;
    for (size_t i = 0; i < series->steps.size(); ++i) {
      int64_t place = series->steps[i] / samples_per_step;
      if (is_in_samples ? series->steps[i] % samples_per_step == 0
                        : !__builtin_mul_overflow(series->steps[i] + offset, samples_per_step, &place))
        converted.add(place, series->values[i]);
    }
    *series = std::move(converted);
  }
  log.unit = is_in_samples ? "step" : "sample";
  log.first_step = 1;
  log.is_first_step_inferred = false;
  log.averages_between_logs = false;
  return log;
}

std::string extent(const TrainingLog& log, const Series& series, std::string_view what) {
  if (series.empty()) return fmt::format("{} has no {} losses", log.name, what);
  return fmt::format("{} has {} {} losses, at {}s {} to {}", log.name, series.steps.size(), what, log.unit,
                     series.steps.front(), series.steps.back());
}

/// One vendor's MLPerf stack stamps each evaluation a global batch earlier than another's.
PairedSeries pair_evaluations(const TrainingLog& reference, const TrainingLog& candidate,
                              std::vector<std::string>& notes) {
  PairedSeries paired = pair_points(reference.eval_loss, candidate.eval_loss, 0);
  if (!paired.steps.empty() || !candidate.samples_per_step) return paired;
  const int64_t batch = reference.unit == "sample" ? *candidate.samples_per_step : 1;
  for (const int64_t shift : {batch, -batch}) {
    paired = pair_points(reference.eval_loss, candidate.eval_loss, shift);
    if (paired.steps.empty()) continue;
    notes.push_back(
        fmt::format("{} stamps each evaluation one global batch earlier, and that offset is allowed for",
                    (shift > 0 ? candidate : reference).name));
    break;
  }
  return paired;
}

/// Whether one step number means the same epoch and step in both logs, as far as both go.
bool number_epochs_alike(const TrainingLog& a, const TrainingLog& b) {
  const size_t shared = std::min(a.epoch_offsets.size(), b.epoch_offsets.size());
  return shared > 0 &&
         std::equal(a.epoch_offsets.data(), a.epoch_offsets.data() + shared, b.epoch_offsets.data());
}

AlignedLogs align_in_one_unit(const TrainingLog& reference, const TrainingLog& candidate) {
  AlignedLogs aligned;
  const int64_t shift = numbering_shift(reference, candidate);
  aligned.loss = pair_training_losses(reference, candidate, shift, aligned.notes);
  aligned.grad_norm = pair_points(reference.grad_norm, candidate.grad_norm, shift);
  aligned.eval_loss = pair_evaluations(reference, candidate, aligned.notes);
  const std::string training = fmt::format("{}; {}", extent(reference, reference.train_loss, "training"),
                                           extent(candidate, candidate.train_loss, "training"));
  const std::string evaluation = fmt::format("{}; {}", extent(reference, reference.eval_loss, "evaluation"),
                                             extent(candidate, candidate.eval_loss, "evaluation"));
  if (aligned.loss.steps.empty() && aligned.eval_loss.steps.empty()) return {.notes = {training, evaluation}};

  aligned.loss_is_evaluation = aligned.loss.steps.empty();
  if (aligned.loss_is_evaluation) {
    aligned.loss = aligned.eval_loss;
    aligned.notes.emplace_back("the files share no training losses, so evaluation losses are compared");
  } else if (shift != 0) {
    aligned.notes.push_back(fmt::format("{} is taken to count its steps from 0, and the other file from 1",
                                        (shift < 0 ? reference : candidate).name));
  }
  const auto series = aligned.loss_is_evaluation ? &TrainingLog::eval_loss : &TrainingLog::train_loss;
  if (aligned.loss.steps.size() <
      std::max((reference.*series).steps.size(), (candidate.*series).steps.size())) {
    aligned.notes.push_back(fmt::format("only the {} shared points are compared: {}",
                                        aligned.loss.steps.size(),
                                        aligned.loss_is_evaluation ? evaluation : training));
  }
  const int64_t end = std::max((reference.*series).steps.back(),
                               (candidate.*series).steps.back() + (aligned.loss_is_evaluation ? 0 : shift));
  // With an offset between the evaluations, the last of each may still be a pair.
  const int64_t own_end = (reference.*series).steps.back();
  const bool are_all_paired =
      aligned.loss.steps.back() == own_end && aligned.loss.steps.size() == (candidate.*series).steps.size();
  if (aligned.loss.steps.back() < end && !are_all_paired)
    aligned.coverage = fmt::format("{}s {} to {} of {}", reference.unit, aligned.loss.steps.front(),
                                   aligned.loss.steps.back(), end);
  return aligned;
}

}  // namespace

AlignedLogs align_logs(const TrainingLog& reference, const TrainingLog& candidate) {
  const TrainingLog& sparse = reference.are_epoch_offsets_guessed ? reference : candidate;
  if (sparse.are_epoch_offsets_guessed && !number_epochs_alike(reference, candidate)) {
    return {.notes = {sparse.name +
                      " starts its steps again with each epoch and logs only some of them, so the length of "
                      "an epoch is unknown; give it a global step, or log both runs at the same steps"}};
  }
  if (reference.unit == candidate.unit) return align_in_one_unit(reference, candidate);
  const TrainingLog& in_samples = reference.unit == "sample" ? reference : candidate;
  if (!in_samples.samples_per_step)
    return {
        .notes = {in_samples.name + " counts samples, and has no global_batch_size to make steps of them"}};
  AlignedLogs aligned = align_in_one_unit(reference, recounted(candidate, *in_samples.samples_per_step));
  aligned.notes.push_back(fmt::format("a step is taken to be {} samples", *in_samples.samples_per_step));
  return aligned;
}

}  // namespace accelbench
