#include "analysis/compare/curves.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <iterator>

#include "analysis/compare/checks.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

using Logs = std::vector<const TrainingLog*>;

/// From each run's pairing with the anchor, which is run number `anchor` and has no pairing of its own.
Curves gather(const std::vector<PairedSeries>& pairs, size_t anchor, size_t references) {
  const PairedSeries& any = pairs[anchor == 0 ? 1 : 0];
  Curves curves{any.steps, {}, {}};
  for (size_t run = 0; run < pairs.size(); ++run) {
    if (run == anchor) continue;
    std::vector<int64_t> shared;
    std::ranges::set_intersection(curves.steps, pairs[run].steps, std::back_inserter(shared));
    curves.steps = std::move(shared);
  }
  for (size_t run = 0; run < pairs.size(); ++run) {
    const PairedSeries& pair = run == anchor ? any : pairs[run];
    const std::vector<double>& all = run == anchor ? pair.reference : pair.candidate;
    std::vector<double>& values = (run < references ? curves.references : curves.candidates).emplace_back();
    for (size_t i = 0; i < all.size() && values.size() < curves.steps.size(); ++i) {
      if (pair.steps[i] == curves.steps[values.size()]) values.push_back(all[i]);
    }
  }
  return curves;
}

PairedSeries finite_points(const PairedSeries& pairs) {
  PairedSeries finite;
  for (size_t i = 0; i < pairs.steps.size(); ++i) {
    if (std::isfinite(pairs.reference[i]) && std::isfinite(pairs.candidate[i]))
      finite.add(pairs.steps[i], pairs.reference[i], pairs.candidate[i]);
  }
  return finite;
}

/// One tool writes eval_bleu where another writes eval/bleu.
std::string plain_name(std::string name) {
  std::ranges::replace_if(name, [](char c) { return c == '/' || c == '-' || c == ' '; }, '_');
  return lowercase(name);
}

/// Each run's score at the last evaluation that all have, or else at its own last.
Curves last_of(const std::vector<const Series*>& runs, size_t references) {
  const int64_t step =
      std::ranges::min(runs, {}, [](const Series* run) { return run->steps.back(); })->steps.back();
  const bool is_shared = std::ranges::all_of(
      runs, [&](const Series* run) { return std::ranges::binary_search(run->steps, step); });
  Curves curves{{step}, {}, {}};
  for (const Series* run : runs) {
    const auto at = is_shared ? std::ranges::lower_bound(run->steps, step) : run->steps.end() - 1;
    (curves.references.size() < references ? curves.references : curves.candidates)
        .push_back({run->values[at - run->steps.begin()]});
  }
  return curves;
}

std::map<std::string, Curves> last_scores(const Logs& logs, size_t references) {
  std::map<std::string, std::vector<const Series*>> by_name;
  for (size_t run = 0; run < logs.size(); ++run) {
    for (const auto& [name, series] : logs[run]->scores) {
      std::vector<const Series*>& runs = by_name[plain_name(name)];
      if (runs.size() == run && !series.empty()) runs.push_back(&series);
    }
  }
  std::map<std::string, Curves> scores;
  for (const auto& [name, runs] : by_name) {
    if (runs.size() == logs.size()) scores[name] = last_of(runs, references);
  }
  return scores;
}

bool held_out_the_same(const Runs& runs) {
  const auto samples_of = [](const RunFile* run) {
    const std::optional<recorded::HeldOut>& held_out = run->result.held_out;
    return held_out ? std::optional(std::pair(held_out->samples, held_out->digest)) : std::nullopt;
  };
  const auto first = std::ranges::find_if(runs, &RunFile::is_ours);
  return std::ranges::all_of(
      runs, [&](const RunFile* run) { return !run->is_ours() || samples_of(run) == samples_of(*first); });
}

std::vector<double> mean_of_runs(const std::vector<std::vector<double>>& runs) {
  std::vector<double> means(runs.front().size());
  for (const std::vector<double>& run : runs) {
    for (size_t i = 0; i < run.size(); ++i) means[i] += run[i] / static_cast<double>(runs.size());
  }
  return means;
}

}  // namespace

PairedSeries Curves::means() const { return {steps, mean_of_runs(references), mean_of_runs(candidates)}; }

SharedCurves share_curves(const Runs& references, const Runs& candidates, const CompareSettings& settings,
                          Comparison& comparison) {
  const Runs runs = joined(references, candidates);
  comparison.refusal = workload_refusal(runs);
  if (!comparison.refusal.empty()) return {};
  std::deque<TrainingLog> starts;
  Logs logs;
  for (const RunFile* run : runs)
    logs.push_back(settings.steps ? &starts.emplace_back(first_steps_of(run->log, *settings.steps))
                                  : &run->log);
  // Among several, all are averaged to the coarsest, so that every value covers the same steps.
  const auto points_of = [](const TrainingLog* log) { return log->train_loss.steps.size(); };
  const size_t anchor = logs.size() == 2 ? 0 : std::ranges::min_element(logs, {}, points_of) - logs.begin();
  comparison.unit = logs[anchor]->unit;

  std::vector<PairedSeries> losses(logs.size()), norms(logs.size()), evaluations(logs.size());
  std::vector<std::string> notes;
  for (size_t run = 0; run < logs.size(); ++run) {
    if (run == anchor) continue;
    AlignedLogs aligned = align_logs(*logs[anchor], *logs[run]);
    if (!aligned.loss_is_evaluation) losses[run] = std::move(aligned.loss);
    norms[run] = finite_points(aligned.grad_norm);
    if (held_out_the_same(runs)) evaluations[run] = std::move(aligned.eval_loss);
    if (comparison.coverage.empty()) comparison.coverage = aligned.coverage;
    if (notes.empty()) notes = aligned.notes;
  }
  SharedCurves shared{.loss = gather(losses, anchor, references.size()),
                      .grad_norm = gather(norms, anchor, references.size()),
                      .eval_loss = gather(evaluations, anchor, references.size()),
                      .scores = last_scores(logs, references.size())};
  shared.loss_is_evaluation = shared.loss.empty();
  if (shared.loss_is_evaluation) shared.loss = shared.eval_loss;
  if (shared.loss.empty()) {
    comparison.refusal =
        fmt::format("the files share no step with a loss{}{}", notes.empty() ? "" : ": ", join(notes, "; "));
    return shared;
  }
  shared.has_first_step = !shared.loss_is_evaluation && logs[anchor]->unit == "step" &&
                          shared.loss.steps.front() == logs[anchor]->first_step;
  if (settings.steps) comparison.coverage = fmt::format("the first {} steps", *settings.steps);
  for (const std::string& note : notes) comparison.warn(note);
  warn_of_recipes(runs, comparison);
  comparison.curve_name = shared.loss_is_evaluation ? "evaluation loss" : "training loss";
  return shared;
}

}  // namespace accelbench
