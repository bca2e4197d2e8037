#include "engine/ops/fingerprint_ops.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <cmath>

#include "core/digest.hpp"

namespace accelbench {
namespace {

/// Bounds the temporaries of a sketch, and the part of a weight that is copied to see its update.
constexpr int64_t kSketchedAtOnce = int64_t{1} << 22;

Tensor as_matrix(const Tensor& x) { return x.dim() == 1 ? x.unsqueeze(1) : x.flatten(1); }

/// Evenly spaced rows of the weight that lies in `op.weight` as `grad` does in `op.grad`.
Tensor sampled_weight(const AdamW& op, const Tensor& grad) {
  const Tensor matrix = as_matrix(op.weight.as_strided(grad.sizes(), grad.strides(), grad.storage_offset()));
  return matrix.slice(0, 0, matrix.size(0), (matrix.numel() + kSketchedAtOnce - 1) / kSketchedAtOnce);
}

}  // namespace

// With a warm-up, the first update has rate 0.
FingerprintOps::FingerprintOps(Ops& inner, const Job& job)
    : ForwardingOps(inner), update_step_(job.optimiser.lr_warmup > 0 ? 1 : 0) {}

Fingerprint FingerprintOps::read() const {
  Fingerprint fingerprint;
  for (const auto& [key, running] : sketches_) {
    const Tensor sums = running.sums.cpu();
    const double* values = sums.data_ptr<double>();
    Sketch& sketch = fingerprint[key];
    sketch.norm = std::sqrt(values[0]);
    std::copy_n(values + 1, Sketch::kProjections, sketch.projections.begin());
  }
  return fingerprint;
}

Tensor FingerprintOps::signs(uint64_t key, int64_t first_row, int64_t rows, at::Device device) {
  const Tensor values = at::empty({rows, Sketch::kProjections}, at::device(device).dtype(at::kFloat));
  inner_.fill_weights({values, key, first_row * Sketch::kProjections, 1});
  return values.ge(0).to(at::kDouble) * 2 - 1;
}

void FingerprintOps::add_rows(SketchKey key, const Tensor& matrix) {
  RunningSketch& running = sketches_[key];
  if (!running.sums.defined())
    running.sums = at::zeros({1 + Sketch::kProjections}, matrix.options().dtype(at::kDouble));
  const Tensor column_signs = signs(hash_text("columns: " + key.label()), 0, matrix.size(1), matrix.device());
  for (const Tensor& part : matrix.split(std::max<int64_t>(kSketchedAtOnce / matrix.size(1), 1))) {
    const Tensor x = part.to(at::kDouble);
    const Tensor row_signs = signs(hash_text("rows: " + key.label()), running.rows, x.size(0), x.device());
    running.sums[0].add_(x.square().sum());
    running.sums.slice(0, 1).add_((x.mm(column_signs) * row_signs).sum(0));
    running.rows += x.size(0);
  }
}

void FingerprintOps::watch(Direction direction, Site site, const Tensor& by_token) {
  if (is_watching_) add_rows({direction, site}, as_matrix(by_token));
}

void FingerprintOps::note_gradient(Site site, const Tensor& weight_grad) {
  if (is_watching_) weight_grads_[{Direction::weight_gradient, site}] = weight_grad;
}

void FingerprintOps::begin_step(int64_t step) {
  step_ = step;
  is_watching_ = step == 0;
  inner_.begin_step(step);
}

void FingerprintOps::embedding(const Embedding& op) {
  inner_.embedding(op);
  watch(Direction::forward, {Operation::embedding}, op.y);
}

void FingerprintOps::embedding_backward(const EmbeddingBackward& op) {
  inner_.embedding_backward(op);
  // A head that is tied shares this gradient, which is then the embedding's alone.
  const auto head = weight_grads_.find({Direction::weight_gradient, {Operation::head}});
  if (head != weight_grads_.end() && head->second.is_alias_of(op.table_grad)) weight_grads_.erase(head);
  note_gradient({Operation::embedding}, op.table_grad);
}

void FingerprintOps::norm(const Norm& op) {
  inner_.norm(op);
  watch(Direction::forward, op.site, op.y);
}

void FingerprintOps::norm_backward(const NormBackward& op) {
  inner_.norm_backward(op);
  watch(Direction::backward, op.site, op.dx);
  note_gradient(op.site, op.weight_grad);
}

void FingerprintOps::linear(const Linear& op) {
  inner_.linear(op);
  watch(Direction::forward, op.site, op.y);
}

void FingerprintOps::linear_backward(const LinearBackward& op) {
  inner_.linear_backward(op);
  watch(Direction::backward, op.site, op.dx);
  note_gradient(op.site, op.weight_grad);
}

void FingerprintOps::rope(const Rope& op) {
  inner_.rope(op);
  watch(op.inverse ? Direction::backward : Direction::forward, op.site, op.x);
}

void FingerprintOps::attention(Attention& op) {
  inner_.attention(op);
  watch(Direction::forward, op.site, op.out);
}

void FingerprintOps::attention_backward(Attention& op, const AttentionGradients& gradients) {
  inner_.attention_backward(op, gradients);
  if (!is_watching_) return;
  watch(Direction::backward, {Operation::attention_q, op.site.layer}, gradients.dq.flatten(0, 1));
  watch(Direction::backward, {Operation::attention_k, op.site.layer}, gradients.dk.flatten(0, 1));
  watch(Direction::backward, {Operation::attention_v, op.site.layer}, gradients.dv.flatten(0, 1));
}

void FingerprintOps::swiglu(const Swiglu& op) {
  inner_.swiglu(op);
  watch(Direction::forward, op.site, op.y);
}

void FingerprintOps::swiglu_backward(const SwigluBackward& op) {
  inner_.swiglu_backward(op);
  watch(Direction::backward, op.site, op.gate_up);
}

void FingerprintOps::cross_entropy(const CrossEntropy& op) {
  inner_.cross_entropy(op);
  watch(Direction::forward, {Operation::loss}, op.losses);
  watch(Direction::backward, {Operation::loss}, op.logits);
}

void FingerprintOps::sum_squares(const Tensor& x, const Tensor& total) {
  // The optimiser starts here, so the gradients are whole.
  if (std::exchange(is_watching_, false)) {
    for (const auto& [key, grad] : weight_grads_) add_rows(key, as_matrix(grad));
  }
  inner_.sum_squares(x, total);
}

void FingerprintOps::adamw(const AdamW& op) {
  if (step_ != update_step_) return inner_.adamw(op);
  std::map<SketchKey, Tensor> before;
  for (const auto& [key, grad] : weight_grads_) {
    if (grad.is_alias_of(op.grad))
      before[key] = sampled_weight(op, grad).to(at::kFloat, false, /*copy=*/true);
  }
  inner_.adamw(op);
  for (const auto& [key, old] : before) {
    add_rows({Direction::update, {Operation::adamw, key.site.layer}},
             sampled_weight(op, weight_grads_.at(key)) - old);
  }
}

}  // namespace accelbench
