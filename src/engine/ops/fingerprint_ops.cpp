#include "engine/ops/fingerprint_ops.hpp"

#include "engine/ops/forwarding_ops.hpp"

namespace accelbench {
namespace {

class FingerprintOps final : public ForwardingOps {
 public:
  FingerprintOps(Ops& inner, Sketcher& sketcher, int64_t first_token)
      : ForwardingOps(inner), sketcher_(sketcher), first_token_(first_token) {}

  void begin_step(int64_t step) override {
    is_watching_ = step == 0;
    inner_.begin_step(step);
  }
  void end_step() override {
    is_watching_ = false;
    inner_.end_step();
  }

  void embedding(const Embedding& op) override {
    inner_.embedding(op);
    watch(Direction::forward, {Operation::embedding}, op.y);
  }
  void norm(const Norm& op) override {
    inner_.norm(op);
    watch(Direction::forward, op.site, op.y);
  }
  void norm_backward(const NormBackward& op) override {
    inner_.norm_backward(op);
    watch(Direction::backward, op.site, op.dx);
  }
  void linear(const Linear& op) override {
    inner_.linear(op);
    watch(Direction::forward, op.site, op.y);
  }
  void linear_backward(const LinearBackward& op) override {
    inner_.linear_backward(op);
    watch(Direction::backward, op.site, op.dx);
  }
  void rope(const Rope& op) override {
    inner_.rope(op);
    watch(op.inverse ? Direction::backward : Direction::forward, op.site, op.x);
  }
  void swiglu(const Swiglu& op) override {
    inner_.swiglu(op);
    watch(Direction::forward, op.site, op.y);
  }
  void swiglu_backward(const SwigluBackward& op) override {
    inner_.swiglu_backward(op);
    watch(Direction::backward, op.site, op.gate_up);
  }
  void attention(Attention& op) override {
    inner_.attention(op);
    watch(Direction::forward, op.site, op.out);
  }
  void attention_backward(Attention& op, AttentionGradients& gradients) override {
    inner_.attention_backward(op, gradients);
    if (!is_watching_) return;
    watch(Direction::backward, {Operation::attention_q, op.site.layer}, gradients.dq.flatten(0, 1));
    watch(Direction::backward, {Operation::attention_k, op.site.layer}, gradients.dk.flatten(0, 1));
    watch(Direction::backward, {Operation::attention_v, op.site.layer}, gradients.dv.flatten(0, 1));
  }
  void cross_entropy(const CrossEntropy& op) override {
    inner_.cross_entropy(op);
    watch(Direction::forward, {Operation::loss}, op.losses);
    watch(Direction::backward, {Operation::loss}, op.logits);
  }

 private:
  void watch(Direction direction, Site site, const Tensor& by_token) {
    if (!is_watching_) return;
    int64_t& tokens = tokens_so_far_[{direction, site}];
    const Tensor matrix = by_token.dim() == 1 ? by_token.unsqueeze(1) : by_token.flatten(1);
    sketcher_.add({direction, site}, {{first_token_ + tokens, 0, matrix}});
    tokens += matrix.size(0);
  }

  Sketcher& sketcher_;
  int64_t first_token_;
  bool is_watching_ = false;
  std::map<SketchKey, int64_t> tokens_so_far_;
};

}  // namespace

std::unique_ptr<Ops> fingerprint_ops(Ops& inner, Sketcher& sketcher, int64_t first_token) {
  return std::make_unique<FingerprintOps>(inner, sketcher, first_token);
}

}  // namespace accelbench
