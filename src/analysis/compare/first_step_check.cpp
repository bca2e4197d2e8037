#include <algorithm>
#include <cmath>

#include "analysis/compare/checks.hpp"
#include "analysis/compare/gaps.hpp"
#include "analysis/compare/recordings.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// What rounding alone can do to the first step. docs/margins.md sets these beside the measured gaps.
struct FirstStepMargins {
  double loss;
  double grad_norm;
};

FirstStepMargins first_step_margins(const Runs& runs, double first_loss) {
  const auto is_fp8 = [](const RunFile* run) { return run->result.precision() == "fp8"; };
  if (std::ranges::any_of(runs, is_fp8)) return {0.04, 0.3};
  // bf16 moves a trained model's loss by an amount, more than by a share. Over 40 batches of two chats on
  // SmolLM2-135M-Instruct, healthy first losses differed with a standard deviation of up to 0.013 (0.044 at
  // worst), and gradient norms by up to 6%. This is three of those deviations.
  constexpr double kLossAmount = 0.04;
  return {std::clamp(kLossAmount / std::abs(first_loss), 0.005, 0.02), 0.1};
}

Gaps gap_at_start(const Curves& curves, double margin, double floor) {
  return {curves.transformed({curves.steps.front()},
                             [](const std::vector<double>& run) { return std::vector{run.front()}; }),
          margin, floor};
}

std::string gap_between(const Gaps& gap) {
  return fmt::format("{} against {}, gap {}", significant(gap.means.reference[0], 5),
                     significant(gap.means.candidate[0], 5), gap_text(gap.gaps[0]));
}

}  // namespace

Check check_first_step(const Runs& runs, const SharedCurves& curves, const CompareSettings& settings,
                       Comparison& comparison) {
  const std::string name = "First step";
  if (!curves.has_first_step) return {name, Outcome::skipped, "not every file has that step's own loss"};
  if (const std::string cause = device_randomness(runs); !cause.empty())
    return {name, Outcome::skipped, cause};
  const FirstStepMargins margins = first_step_margins(runs, curves.loss.references[0][0]);
  const int64_t step = curves.loss.steps.front();
  const Gaps loss =
      gap_at_start(curves.loss, std::min(margins.loss, settings.threshold), point_loss_floor(curves.loss));
  comparison.figures["first_loss_gap"] = loss.gaps[0];
  if (loss.exceeds(0)) {
    const std::string detail = fmt::format(
        "the first loss differs before any update ({}), so the weights, the data or the forward pass differ",
        gap_between(loss));
    if (settings.strict || loss.gaps[0] >= settings.threshold) {
      comparison.note_divergence({step, "loss"});
      return {name, Outcome::fail, detail};
    }
    comparison.warn(detail);
    return {name, Outcome::pass,
            fmt::format("the first loss is {}, within the threshold", gap_between(loss))};
  }
  if (curves.grad_norm.empty() || curves.grad_norm.steps.front() != step)
    return {name, Outcome::pass, "the first loss is " + gap_between(loss)};

  const Gaps norm = gap_at_start(curves.grad_norm, margins.grad_norm, 0);
  comparison.figures["first_grad_norm_gap"] = norm.gaps[0];
  if (!norm.exceeds(0))
    return {name, Outcome::pass,
            fmt::format("loss {}; gradient norm {}", gap_between(loss), gap_between(norm))};
  comparison.note_divergence({step, "grad_norm"});
  return {name, Outcome::fail,
          fmt::format("the first loss is the same but its gradient norm is not ({}, margin {}), so the "
                      "backward pass is wrong",
                      gap_between(norm), gap_text(norm.margins[0]))};
}

}  // namespace accelbench
