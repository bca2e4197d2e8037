// The base of an Ops that changes or watches some operations of another.
#pragma once

#include "engine/ops/ops.hpp"

namespace accelbench {

class ForwardingOps : public Ops {
 public:
  explicit ForwardingOps(Ops& inner) : inner_(inner) {}

  void begin_step(int64_t step) override { inner_.begin_step(step); }
  void end_step() override { inner_.end_step(); }
  void embedding(const Embedding& op) override { inner_.embedding(op); }
  void embedding_backward(const EmbeddingBackward& op) override { inner_.embedding_backward(op); }
  void norm(const Norm& op) override { inner_.norm(op); }
  void norm_backward(const NormBackward& op) override { inner_.norm_backward(op); }
  void linear(const Linear& op) override { inner_.linear(op); }
  void linear_backward(const LinearBackward& op) override { inner_.linear_backward(op); }
  void rope(const Rope& op) override { inner_.rope(op); }
  void attention(Attention& op) override { inner_.attention(op); }
  void attention_backward(Attention& op, AttentionGradients& gradients) override {
    inner_.attention_backward(op, gradients);
  }
  void swiglu(const Swiglu& op) override { inner_.swiglu(op); }
  void swiglu_backward(const SwigluBackward& op) override { inner_.swiglu_backward(op); }
  void cross_entropy(const CrossEntropy& op) override { inner_.cross_entropy(op); }
  void sum_squares(const Tensor& x, const Tensor& total) override { inner_.sum_squares(x, total); }
  void adamw(const AdamW& op) override { inner_.adamw(op); }
  void quantise(const Quantise& op) override { inner_.quantise(op); }
  void fill_weights(const FillWeights& op) override { inner_.fill_weights(op); }

 protected:
  Ops& inner_;
};

}  // namespace accelbench
