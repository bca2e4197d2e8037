#include <algorithm>
#include <cmath>

#include "analysis/compare/checks.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

using recorded::TensorName;

/// As fractions of the reference's norm. Rounding to nearest moves a tensor but hardly changes its norm, so
/// the norm has the far tighter margin, and shows a bias that the distance would hide.
struct SketchGaps {
  double norm;
  double distance;
};

enum class Rounding { fp32, bf16, fp8 };

Rounding rounding_of(const recorded::Result& run) {
  if (run.precision() == "fp8") return Rounding::fp8;
  const bool has_tf32 = run.execution.text("library_settings.tf32") == "on";
  return run.precision() == "fp32" && !has_tf32 ? Rounding::fp32 : Rounding::bf16;
}

/// The gradients of Q and K are small differences of large terms, so rounding moves them most.
bool is_score_gradient(const TensorName& tensor) {
  constexpr std::array kNamesOfQAndK{"q_norm", "k_norm", "rope", "attention.q", "attention.k"};
  return tensor.direction == Direction::backward && std::ranges::count(kNamesOfQAndK, tensor.operation) > 0;
}

/// docs/margins.md sets these beside the measured gaps between healthy runs.
class Margins {
 public:
  Margins(const recorded::Result& reference, const recorded::Result& candidate, double scale)
      : rounding_(std::max(rounding_of(reference), rounding_of(candidate))),
        has_trained_weights_(reference.workload.text("weights.kind") == "file"),
        scale_(scale) {
    for (const auto& [key, sketch] : reference.fingerprint) layers_ = std::max(layers_, key.layer + 1);
  }

  SketchGaps at(const TensorName& key) const {
    const SketchGaps usual = unscaled(key);
    return {usual.norm * scale_, usual.distance * scale_};
  }

 private:
  SketchGaps unscaled(const TensorName& key) const {
    const bool is_update = key.direction == Direction::update;
    if (rounding_ == Rounding::fp32) return is_update ? SketchGaps{0.01, 0.1} : SketchGaps{2e-4, 2e-3};
    // The input of the first RMSNorm is exact, so its output can show a bias of less than one rounding.
    if (key == TensorName{Direction::forward, 0, "attention_norm"}) return {1.2e-3, 0.02};
    // Each layer adds an error of its own, and a trained model's outliers magnify them all.
    const double growth = std::sqrt(static_cast<double>(layers_)) * (has_trained_weights_ ? 3 : 1);
    const bool is_fp8 = rounding_ == Rounding::fp8;
    if (is_update) return {0.05, (is_fp8 ? 0.7 : 0.15) * growth};
    const double bf16_distance = is_score_gradient(key) ? 0.14 : 0.07;
    return {(is_fp8 ? 0.25 : 0.02) * (has_trained_weights_ ? 15 : 1),
            (is_fp8 ? 0.6 : bf16_distance) * growth};
  }

  Rounding rounding_;
  bool has_trained_weights_;
  double scale_;
  int64_t layers_ = 1;
};

SketchGaps gaps_between(const Sketch& reference, const Sketch& candidate) {
  double squares = 0;
  for (size_t i = 0; i < reference.projections.size(); ++i)
    squares += std::pow(candidate.projections[i] - reference.projections[i], 2);
  return {relative_gap(reference.norm, candidate.norm),
          squares == 0 ? 0 : std::sqrt(squares / Sketch::kProjections) / reference.norm};
}

/// A warm-up starts at a learning rate of 0, so the first update is then that of step 1.
int64_t step_of(const TensorName& key, const RunFile& run) {
  const bool warms_up = run.result.workload.number("optimiser.lr_warmup").value_or(0) != 0;
  return key.direction == Direction::update && warms_up ? 1 : 0;
}

std::map<TensorName, Sketch> by_name(const RunFile& run) {
  return {run.result.fingerprint.begin(), run.result.fingerprint.end()};
}

}  // namespace

Check check_fingerprints(const RunFile& reference, const RunFile& candidate, const CompareSettings& settings,
                         Comparison& comparison) {
  const std::string name = "Fingerprint";
  for (const RunFile* run : {&reference, &candidate}) {
    if (!run->is_ours()) return {name, Outcome::skipped, run->log.name + " is of a format that has none"};
  }
  for (const RunFile* run : {&reference, &candidate}) {
    if (run->result.fingerprint.empty())
      return {name, Outcome::inconclusive,
              run->log.name + " has no fingerprint that this version reads; make it again with this version"};
  }
  const Margins all_margins(reference.result, candidate.result, settings.fingerprint_scale);
  const std::map<TensorName, Sketch> candidates = by_name(candidate);
  double worst = 0;
  for (const auto& [key, expected] : reference.result.fingerprint) {
    const auto found = candidates.find(key);
    if (found == candidates.end()) continue;
    const SketchGaps gaps = gaps_between(expected, found->second);
    const SketchGaps margins = all_margins.at(key);
    if (gaps.norm <= margins.norm && gaps.distance <= margins.distance) {
      worst = std::max({worst, gaps.norm / margins.norm, gaps.distance / margins.distance});
      continue;
    }
    comparison.note_divergence({step_of(key, reference), "fingerprint", key});
    return {name, Outcome::fail,
            fmt::format("first differs at {}: norm by {} (margin {}), values by {} (margin {})", key.label(),
                        gap_text(gaps.norm), gap_text(margins.norm), gap_text(gaps.distance),
                        gap_text(margins.distance))};
  }
  for (const auto& [whole, other] : {std::pair(&reference, &candidate), {&candidate, &reference}}) {
    const std::map<TensorName, Sketch> others = by_name(*other);
    for (const auto& [key, sketch] : whole->result.fingerprint) {
      if (!others.contains(key))
        return {name, Outcome::inconclusive,
                fmt::format("the fingerprint of {} lacks {}", other->log.name, key.label())};
    }
  }
  comparison.fingerprints_agree = true;
  comparison.figures["worst_fingerprint_share"] = worst;
  return {name, Outcome::pass,
          fmt::format("{} tensors agree; the worst uses {} of its margin",
                      reference.result.fingerprint.size(), percent(worst, 0))};
}

}  // namespace accelbench
