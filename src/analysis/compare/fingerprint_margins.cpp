#include "analysis/compare/fingerprint_margins.hpp"

#include <algorithm>
#include <cmath>

namespace accelbench {
namespace {

using recorded::TensorName;
using Rounding = FingerprintMargins::Rounding;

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

bool is_gradient(const TensorName& tensor) {
  return tensor.direction == Direction::backward || tensor.direction == Direction::weight_gradient;
}

}  // namespace

FingerprintMargins::FingerprintMargins(const recorded::Result& reference, const recorded::Result& candidate)
    : rounding_(std::max(rounding_of(reference), rounding_of(candidate))),
      // A recording does not say where its weights came from.
      has_trained_weights_(reference.workload.text("weights.kind") == "file" || reference.is_recording()),
      is_by_module_(reference.is_of_python()) {
  for (const auto& [key, sketch] : reference.fingerprint) layers_ = std::max(layers_, key.layer + 1);
}

bool FingerprintMargins::is_ill_conditioned(const TensorName& key) const {
  // The update of some optimisers is in proportion to the gradient.
  const bool follows_gradient = is_gradient(key) || (is_by_module_ && key.direction == Direction::update);
  return has_trained_weights_ && rounding_ != Rounding::fp32 && follows_gradient && key.operation != "loss";
}

SketchGaps FingerprintMargins::as_computed(const TensorName& key) const {
  const bool is_update = key.direction == Direction::update;
  // A trained model's outliers magnify every error, and most of all those of its gradients.
  const SketchGaps magnified = has_trained_weights_ ? SketchGaps{15, 3} : SketchGaps{1, 1};
  if (rounding_ == Rounding::fp32) {
    if (is_gradient(key)) return {2e-4 * magnified.norm, 2e-3 * magnified.distance};
    return is_update ? SketchGaps{0.01, 0.1} : SketchGaps{2e-4, 2e-3};
  }
  // The input of the first RMSNorm is exact, so its output can show a bias of less than one rounding.
  if (key == TensorName{Direction::forward, 0, "attention_norm"}) return {1.2e-3, 0.02};
  // Each layer adds an error of its own.
  const double growth = std::sqrt(static_cast<double>(layers_)) * magnified.distance;
  const bool is_fp8 = rounding_ == Rounding::fp8;
  if (is_update) return {0.05, (is_fp8 ? 0.7 : 0.15) * growth};
  const double bf16_distance = is_score_gradient(key) ? 0.14 : 0.07;
  return {(is_fp8 ? 0.25 : 0.02) * magnified.norm, (is_fp8 ? 0.6 : bf16_distance) * growth};
}

SketchGaps FingerprintMargins::isolated(const TensorName& key) const {
  if (rounding_ == Rounding::fp32) return {2e-4, 2e-3};
  // A module is several operations, each of which rounds. An update is a small difference of two weights.
  if (is_by_module_)
    return rounding_ == Rounding::fp8 || key.direction == Direction::update ? SketchGaps{0.1, 0.2}
                                                                            : SketchGaps{0.015, 0.03};
  constexpr std::array kBlockGemms{"qkv", "attention_out", "gate_up", "down"};
  const bool is_block_gemm = std::ranges::count(kBlockGemms, key.operation) > 0;
  if (is_block_gemm && rounding_ == Rounding::fp8) return {0.1, 0.2};
  // These are long sums, which a library may split many ways, or small differences of rounded terms.
  const bool is_backward = key.direction == Direction::backward;
  if (key.direction > Direction::backward ||
      (is_backward && (key.operation == "head" || key.operation.starts_with("attention."))))
    return {0.015, 0.03};
  if (key.operation == "attention") return {0.015, 0.02};
  if (is_block_gemm || key.operation == "head") return {0.01, 0.015};
  // Our own kernels round once. Truncating would lower a norm by 0.28%.
  return {key.operation.ends_with("_norm") && !is_backward ? 1.2e-3 : 5e-3, 0.01};
}

}  // namespace accelbench
