// Sketches what each operation makes on the first step, and the first update that moves the weights.
#pragma once

#include <map>

#include "core/job.hpp"
#include "engine/ops/forwarding_ops.hpp"

namespace accelbench {

class FingerprintOps final : public ForwardingOps {
 public:
  FingerprintOps(Ops& inner, const Job& job);

  /// Waits for the device.
  Fingerprint read() const;

  void begin_step(int64_t step) override;
  void embedding(const Embedding& op) override;
  void embedding_backward(const EmbeddingBackward& op) override;
  void norm(const Norm& op) override;
  void norm_backward(const NormBackward& op) override;
  void linear(const Linear& op) override;
  void linear_backward(const LinearBackward& op) override;
  void rope(const Rope& op) override;
  void attention(Attention& op) override;
  void attention_backward(Attention& op, const AttentionGradients& gradients) override;
  void swiglu(const Swiglu& op) override;
  void swiglu_backward(const SwigluBackward& op) override;
  void cross_entropy(const CrossEntropy& op) override;
  void sum_squares(const Tensor& x, const Tensor& total) override;
  void adamw(const AdamW& op) override;

 private:
  /// Rows are numbered on from call to call, so a sketch does not depend on how the batch was divided.
  struct RunningSketch {
    int64_t rows = 0;
    Tensor sums;  ///< fp64: the sum of squares, then the projections
  };

  void add_rows(SketchKey key, const Tensor& matrix);
  /// Of a tensor whose first dimension counts tokens. It does nothing after the first backward pass.
  void watch(Direction direction, Site site, const Tensor& by_token);
  void note_gradient(Site site, const Tensor& weight_grad);
  Tensor signs(uint64_t key, int64_t first_row, int64_t rows, at::Device device);

  int64_t update_step_;
  int64_t step_ = -1;
  bool is_watching_ = false;
  std::map<SketchKey, RunningSketch> sketches_;
  std::map<SketchKey, Tensor> weight_grads_;
};

}  // namespace accelbench
