// Times each operation of a job's profiled steps, and counts the least that it must compute and move.
#pragma once

#include "engine/ops/forwarding_ops.hpp"
#include "engine/timing.hpp"
#include "job/job.hpp"

namespace accelbench {

class ProfilingOps final : public ForwardingOps {
 public:
  ProfilingOps(Ops& inner, const Job& job, at::Device device)
      : ForwardingOps(inner), job_(job), timeline_(device) {}

  /// Waits for the device.
  std::vector<OperationSpan> read() const;

  void begin_step(int64_t step) override;
  void end_step() override;
  void embedding(const Embedding& op) override;
  void embedding_backward(const EmbeddingBackward& op) override;
  void norm(const Norm& op) override;
  void norm_backward(const NormBackward& op) override;
  void linear(const Linear& op) override;
  void linear_backward(const LinearBackward& op) override;
  void rope(const Rope& op) override;
  void attention(Attention& op) override;
  void attention_backward(Attention& op, AttentionGradients& gradients) override;
  void swiglu(const Swiglu& op) override;
  void swiglu_backward(const SwigluBackward& op) override;
  void cross_entropy(const CrossEntropy& op) override;
  void sum_squares(const Tensor& x, const Tensor& total) override;
  void adamw(const AdamW& op) override;
  void quantise(const Quantise& op) override;

 private:
  /// Each of `operands` is read or written once.
  void measure(const char* name, int64_t layer, double flops, std::initializer_list<const Tensor*> operands,
               const std::function<void()>& work, const char* direction = "");
  double attention_flops(const Attention& op) const;

  const Job& job_;
  Timeline timeline_;  ///< after its first mark, two for each span
  std::vector<OperationSpan> spans_;
  std::optional<int64_t> step_;  ///< while a profiled one is being queued
  int64_t last_step_ = -1;
};

}  // namespace accelbench
