// Two sets of seeds: every check on the runs that share a seed, and the equivalence of the sets' means.
#include <algorithm>

#include "analysis/compare/gaps.hpp"
#include "analysis/compare/methods.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Copies of one run would shrink the interval to nothing.
std::string repeated_seed_refusal(const Runs& runs) {
  for (size_t i = 0; i < runs.size(); ++i) {
    for (const RunFile* earlier : std::span(runs).first(i)) {
      const TrainingLog& log = runs[i]->log;
      const bool has_same_seed = earlier->has_seed_of(*runs[i]);
      if (has_same_seed || (earlier->log.train_loss.values == log.train_loss.values &&
                            earlier->log.eval_loss.values == log.eval_loss.values)) {
        return fmt::format("{} and {} have the same {}; each run of a set needs a seed of its own",
                           earlier->log.name, log.name, has_same_seed ? "workload.seed" : "losses");
      }
    }
  }
  return "";
}

/// Returns the candidates that have a reference's seed, in the references' order.
Runs judge_pairs(const Runs& references, const Runs& candidates, const CompareSettings& settings,
                 Comparison& comparison) {
  Runs partners;
  for (const RunFile* reference : references) {
    const auto partner =
        std::ranges::find_if(candidates, [&](const RunFile* run) { return run->has_seed_of(*reference); });
    if (partner == candidates.end()) continue;
    Comparison pair;
    judge_convergence_run({reference}, *partners.emplace_back(*partner), settings, pair);
    comparison.include(pair, "seed " + brief(reference->result.workload.at("seed")));
  }
  return partners;
}

}  // namespace

void judge_seeds(const Runs& references, const Runs& candidates, const CompareSettings& settings,
                 Comparison& comparison) {
  const Runs runs = joined(references, candidates);
  for (const std::string& refusal :
       {repeated_seed_refusal(references), repeated_seed_refusal(candidates), workload_refusal(runs)}) {
    if (comparison.refusal.empty()) comparison.refusal = refusal;
  }
  if (!comparison.refusal.empty()) return;
  comparison.add(check_lengths(runs, settings));
  const Runs partners = judge_pairs(references, candidates, settings, comparison);
  const bool is_paired = 2 * partners.size() == runs.size();
  const SharedCurves curves =
      share_curves(references, is_paired ? partners : candidates, settings, comparison);
  if (curves.loss.empty()) return;
  comparison.curves = curves.loss.means();
  comparison.curve_name = "mean " + comparison.curve_name;
  comparison.final_loss_gap =
      relative_gap(comparison.curves.reference.back(), comparison.curves.candidate.back());
  comparison.figures = {{"margin", settings.equivalence_margin}, {"paired", is_paired}};

  const EquivalenceTest test{settings.equivalence_margin, loss_floor(curves.loss), is_paired};
  comparison.add(curves.loss_is_evaluation
                     ? Check{"Training loss", Outcome::skipped, "the files have none for the same steps"}
                     : check_equivalence("loss", curves.loss, test, comparison));
  if (!curves.eval_loss.empty())
    comparison.add(check_equivalence("eval_loss", curves.eval_loss, test, comparison));
  if (is_paired) return;
  check_scores(runs, curves, settings, comparison);
  // The test is of the sets' means, so one run's spread does not widen this margin.
  SharedCurves of_means = curves;
  of_means.loss.references = {comparison.curves.reference};
  comparison.add(check_reference_learned(*references.front(), of_means, test.margin, settings));
}

}  // namespace accelbench
