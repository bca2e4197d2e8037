// The whole model: from a micro-batch of tokens to their losses, and back to the weights' gradients.
#pragma once

#include "engine/model/block.hpp"

namespace accelbench {

class Decoder {
 public:
  Decoder(const Job& job, FsdpUnits& units, Backend& backend, const Runtime& runtime,
          ExpertGemms expert_gemms = ExpertGemms::loop);

  void evaluate(const MicroBatch& batch);
  /// Also hands the units the gradient of grad_scale times the sum of the losses.
  void train(const MicroBatch& batch, const Tensor& grad_scale, PhaseClock& clock);
  /// [layers, experts]: how many real tokens of the last micro-batch each got. Only of a mixture.
  Tensor expert_load() const { return work_.experts.load.select(1, 0); }

 private:
  /// Up to the final norm's output, in the workspace.
  void forward(const MicroBatch& batch, PhaseClock& clock);
  /// The logits exist one chunk at a time, so with a `grad_scale` the head's backward pass happens here too.
  void score(const MicroBatch& batch, const Tensor& grad_scale, bool overwrite_head_grad, PhaseClock& clock);

  void scale_embeddings(Direction direction, const Tensor& x);

  FsdpUnits& units_;
  size_t head_unit_;
  Weight embedding_;
  Weight head_;
  Workspace work_;
  std::vector<Block> blocks_;  ///< block i is unit i + 1
  ResidualNorm final_norm_;
  NormInput final_input_;
  Tensor logits_;
};

}  // namespace accelbench
