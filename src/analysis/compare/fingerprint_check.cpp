#include "analysis/compare/fingerprint_check.hpp"

#include <algorithm>
#include <cmath>

#include "util/text.hpp"

namespace accelbench {
namespace {

/// As fractions of the reference's norm. Rounding to nearest moves a tensor but hardly changes its norm, so
/// the norm has the far tighter margin, and shows a bias that the distance would hide.
struct SketchGaps {
  double norm;
  double distance;
};

enum class Rounding { fp32, bf16, fp8 };

Rounding rounding_of(const RunFile& run) {
  const Json precision = run.execution.value("precision", Json());
  if (precision == "fp8") return Rounding::fp8;
  const Json settings = run.execution.value("library_settings", Json());
  const bool has_tf32 = settings.is_object() && settings.value("tf32", Json()) == "on";
  return precision == "fp32" && !has_tf32 ? Rounding::fp32 : Rounding::bf16;
}

bool has_trained_weights(const RunFile& run) {
  const Json weights = run.workload.value("weights", Json());
  return weights.is_object() && weights.value("kind", Json()) == "file";
}

/// The gradients of Q and K are small differences of large terms, so rounding moves them most.
bool is_score_gradient(const SketchKey& key) {
  return key.direction == Direction::backward && key.site.operation >= Operation::q_norm &&
         key.site.operation <= Operation::attention_k;
}

/// docs/margins.md sets these beside the measured gaps between healthy runs.
class Margins {
 public:
  Margins(const RunFile& reference, const RunFile& candidate, double scale)
      : rounding_(std::max(rounding_of(reference), rounding_of(candidate))),
        has_trained_weights_(has_trained_weights(reference)),
        scale_(scale) {
    for (const auto& [key, sketch] : reference.fingerprint) layers_ = std::max(layers_, key.site.layer + 1);
  }

  SketchGaps at(const SketchKey& key) const {
    const SketchGaps usual = unscaled(key);
    return {usual.norm * scale_, usual.distance * scale_};
  }

 private:
  SketchGaps unscaled(const SketchKey& key) const {
    const bool is_update = key.direction == Direction::update;
    if (rounding_ == Rounding::fp32) return is_update ? SketchGaps{0.01, 0.1} : SketchGaps{2e-4, 2e-3};
    // The first norm inherits no error, so it can show a bias of under one rounding.
    if (key.direction == Direction::forward && key.site.operation == Operation::attention_norm &&
        key.site.layer == 0)
      return {1.2e-3, 0.02};
    // Each layer adds an error of its own, and a trained model's outliers magnify them all.
    const double growth = std::sqrt(static_cast<double>(layers_)) * (has_trained_weights_ ? 3 : 1);
    const bool is_fp8 = rounding_ == Rounding::fp8;
    if (is_update) return {0.05, (is_fp8 ? 0.7 : 0.15) * growth};
    return {(is_fp8 ? 0.25 : 0.02) * (has_trained_weights_ ? 15 : 1), (is_fp8                   ? 0.6
                                                                       : is_score_gradient(key) ? 0.14
                                                                                                : 0.07) *
                                                                          growth};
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

int64_t step_of(const SketchKey& key, const RunFile& run) {
  const Json optimiser = run.workload.value("optimiser", Json());
  return key.direction == Direction::update && optimiser.is_object() &&
                 optimiser.value("lr_warmup", Json(0)) != 0
             ? 1
             : 0;
}

}  // namespace

Check check_fingerprints(const RunFile& reference, const RunFile& candidate, const CompareSettings& settings,
                         Comparison& comparison) {
  const std::string name = "Fingerprint";
  for (const RunFile* run : {&reference, &candidate}) {
    if (run->origin != Origin::ours)
      return {name, Outcome::skipped, run->log.name + " is of a format that has none"};
  }
  for (const RunFile* run : {&reference, &candidate}) {
    if (run->fingerprint.empty())
      return {name, Outcome::inconclusive,
              run->log.name + " has no fingerprint that this version reads; make it again with this version"};
  }
  const Margins all_margins(reference, candidate, settings.fingerprint_scale);
  double worst = 0;
  for (const auto& [key, expected] : reference.fingerprint) {
    const auto found = candidate.fingerprint.find(key);
    if (found == candidate.fingerprint.end()) continue;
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
    for (const auto& [key, sketch] : whole->fingerprint) {
      if (!other->fingerprint.contains(key))
        return {name, Outcome::inconclusive,
                fmt::format("the fingerprint of {} lacks {}", other->log.name, key.label())};
    }
  }
  comparison.figures["worst_fingerprint_share"] = worst;
  return {name, Outcome::pass,
          fmt::format("{} tensors agree; the worst uses {} of its margin", reference.fingerprint.size(),
                      percent(worst, 0))};
}

}  // namespace accelbench
