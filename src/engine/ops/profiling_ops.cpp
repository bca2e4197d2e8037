#include "engine/ops/profiling_ops.hpp"

#include "job/flops.hpp"

namespace accelbench {
namespace {

const char* product_name(Site site) {
  const bool is_adapter = site.layer == kNoLayer && site.operation != Operation::head;
  return is_adapter ? "lora" : kNames<Operation>[static_cast<size_t>(site.operation)];
}

double product_flops(const Tensor& by_token, const Tensor& weight) {
  return 2 * static_cast<double>(by_token.size(0)) * static_cast<double>(weight.numel());
}

}  // namespace

std::vector<OperationSpan> ProfilingOps::read() const {
  if (spans_.empty()) return {};
  timeline_.wait();
  const std::vector<double> times = timeline_.mark_times();
  std::vector<OperationSpan> spans = spans_;
  for (size_t i = 0; i < spans.size(); ++i) {
    spans[i].start_s = times[2 * i + 1];
    spans[i].seconds = times[2 * i + 2] - times[2 * i + 1];
  }
  return spans;
}

void ProfilingOps::begin_step(int64_t step) {
  inner_.begin_step(step);
  // A step that is run again after a restore is profiled only the first time.
  if (step < job_.execution.first_profiled_step || step >= job_.execution.profiled_until ||
      step <= last_step_)
    return;
  step_ = last_step_ = step;
  if (spans_.empty()) timeline_.restart();
}

void ProfilingOps::end_step() {
  step_.reset();
  inner_.end_step();
}

void ProfilingOps::measure(const char* name, int64_t layer, double flops,
                           std::initializer_list<const Tensor*> operands, const std::function<void()>& work,
                           const char* direction) {
  if (!step_) return work();
  timeline_.mark(Phase::data);
  work();
  timeline_.mark(Phase::data);
  double bytes = 0;
  for (const Tensor* operand : operands)
    bytes += operand->defined() ? static_cast<double>(operand->nbytes()) : 0;
  spans_.push_back({std::string(name) + direction, layer, *step_, flops, bytes});
}

double ProfilingOps::attention_flops(const Attention& op) const {
  return attention_flops_per_token(job_.model.spec.typical_layer().attention.q_size(), op.window,
                                   job_.seq_len) *
         static_cast<double>(job_.micro_batch_tokens()) / 3;
}

void ProfilingOps::embedding(const Embedding& op) {
  measure("embedding", kNoLayer, 0, {&op.y, &op.y}, [&] { inner_.embedding(op); });
}

void ProfilingOps::embedding_backward(const EmbeddingBackward& op) {
  measure("embedding backward", kNoLayer, 0, {&op.dy}, [&] { inner_.embedding_backward(op); });
}

void ProfilingOps::norm(const Norm& op) {
  measure("norm", op.site.layer, 0, {&op.x, &op.branch, &op.sum, &op.y}, [&] { inner_.norm(op); });
}

void ProfilingOps::norm_backward(const NormBackward& op) {
  measure("norm backward", op.site.layer, 0, {&op.dy, &op.x, &op.dx, &op.dx},
          [&] { inner_.norm_backward(op); });
}

void ProfilingOps::linear(const Linear& op) {
  measure(product_name(op.site), op.site.layer, product_flops(op.y, op.weight), {&op.x, &op.weight, &op.y},
          [&] { inner_.linear(op); });
}

void ProfilingOps::linear_backward(const LinearBackward& op) {
  const Tensor earlier_grad = op.overwrite_weight_grad ? Tensor() : op.weight_grad;
  measure(
      product_name(op.site), op.site.layer,
      product_flops(op.dy, op.weight) * (op.weight_grad.defined() ? 2 : 1),
      {&op.dy, &op.x, &op.weight, &op.dx, &earlier_grad, &op.weight_grad},
      [&] { inner_.linear_backward(op); }, " backward");
}

void ProfilingOps::rope(const Rope& op) {
  measure("rope", op.site.layer, 0, {&op.x, &op.x}, [&] { inner_.rope(op); }, op.inverse ? " backward" : "");
}

void ProfilingOps::attention(Attention& op) {
  measure("attention", op.site.layer, attention_flops(op), {&op.q, &op.k, &op.v, &op.out},
          [&] { inner_.attention(op); });
}

// The scores are not kept, so it takes five products to the forward pass's two.
void ProfilingOps::attention_backward(Attention& op, AttentionGradients& gradients) {
  measure("attention backward", op.site.layer, 2.5 * attention_flops(op),
          {&op.q, &op.k, &op.v, &op.out, &gradients.d_out, &gradients.dq, &gradients.dk, &gradients.dv},
          [&] { inner_.attention_backward(op, gradients); });
}

void ProfilingOps::swiglu(const Swiglu& op) {
  measure("swiglu", op.site.layer, 0, {&op.gate_up, &op.y}, [&] { inner_.swiglu(op); });
}

void ProfilingOps::swiglu_backward(const SwigluBackward& op) {
  measure("swiglu backward", op.site.layer, 0, {&op.dy, &op.gate_up, &op.gate_up},
          [&] { inner_.swiglu_backward(op); });
}

void ProfilingOps::cross_entropy(const CrossEntropy& op) {
  measure("loss", kNoLayer, 0, {&op.logits, &op.logits}, [&] { inner_.cross_entropy(op); });
}

void ProfilingOps::sum_squares(const Tensor& x, const Tensor& total) {
  measure("gradient norm", kNoLayer, 0, {&x}, [&] { inner_.sum_squares(x, total); });
}

void ProfilingOps::adamw(const AdamW& op) {
  measure("adamw", kNoLayer, 0,
          {&op.weight, &op.weight, &op.grad, &op.first_moment, &op.first_moment, &op.second_moment,
           &op.second_moment, &op.bf16_copy},
          [&] { inner_.adamw(op); });
}

void ProfilingOps::quantise(const Quantise& op) {
  measure("quantise", kNoLayer, 0, {&op.x, &op.x, &op.plain, &op.transposed}, [&] { inner_.quantise(op); });
}

}  // namespace accelbench
