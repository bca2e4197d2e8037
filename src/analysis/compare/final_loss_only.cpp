// The convergence script's rule: with a and b the means of each file's last losses, pass if |a - b| / a <
// threshold.
#include <algorithm>
#include <cmath>
#include <span>

#include "analysis/compare/methods.hpp"
#include "util/text.hpp"

namespace accelbench {

void judge_final_loss_only(const RunFile& reference, const RunFile& candidate,
                           const CompareSettings& settings, Comparison& comparison) {
  const std::string name = "Final loss";
  // Our runs stop at a NaN, where the script's went on to end in NaNs.
  for (const RunFile* run : {&reference, &candidate}) {
    if (run->result.status == recorded::Status::diverged)
      return comparison.add({name, Outcome::fail, run->log.name + " diverged"});
    if (run->result.status != recorded::Status::complete)
      comparison.refusal = fmt::format("{}: {}, not complete", run->log.name, run->result.status_text());
  }
  if (!comparison.refusal.empty()) return;
  const SharedCurves curves = share_curves({&reference}, {&candidate}, settings, comparison);
  if (curves.loss.empty()) return;
  const PairedSeries shared = curves.loss.means();
  const auto is_finite = [](double loss) { return std::isfinite(loss); };
  if (std::ranges::all_of(shared.reference, is_finite) && std::ranges::all_of(shared.candidate, is_finite))
    comparison.curves = shared;

  // Logs that end together are first averaged over the same steps. Otherwise each file's own end counts.
  const bool end_together = settings.steps || comparison.coverage.empty();
  if (!end_together) comparison.coverage.clear();
  const auto final_loss = [&](const RunFile& run, const std::vector<double>& aligned) {
    const Series& own = curves.loss_is_evaluation ? run.log.eval_loss : run.log.train_loss;
    const std::span<const double> losses = end_together ? aligned : own.values;
    return mean(losses.last(std::min<size_t>(settings.window, losses.size())));
  };
  const double a = final_loss(reference, shared.reference);
  const double b = final_loss(candidate, shared.candidate);
  const double gap = std::abs(a - b) / std::abs(a);
  const size_t window = std::min<size_t>(settings.window, shared.steps.size());
  if (std::isfinite(gap)) comparison.final_loss_gap = gap;
  comparison.figures = {{"points", shared.steps.size()},
                        {"threshold", settings.threshold},
                        {"window", window},
                        {"reference_final_loss", a},
                        {"candidate_final_loss", b}};
  comparison.add({name, gap < settings.threshold ? Outcome::pass : Outcome::fail,
                  fmt::format("{} against {} over the last {}: gap {}, threshold {}", significant(a, 6),
                              significant(b, 6), window, gap_text(gap), gap_text(settings.threshold))});
}

}  // namespace accelbench
