// The whole model: from a micro-batch of tokens to their losses, and back to the weights' gradients.
#pragma once

#include "engine/model/block.hpp"

namespace accelbench {

/// Flat, with one element a token.
struct MicroBatch {
  Tensor ids;
  Tensor targets;
  Tensor losses;  ///< overwritten
  BatchPlace place;
  Tensor sorted_ids;  ///< this and the next are as in EmbeddingBackward, if the embedding is trained
  Tensor positions;
};

class Decoder {
 public:
  Decoder(const Job& job, Stages& stages, PassOps ops, const Runtime& runtime);

  void evaluate(const MicroBatch& batch);
  /// Also hands the stages the gradient of grad_scale times the sum of the losses.
  void train(const MicroBatch& batch, const Tensor& grad_scale, PhaseClock& clock);

 private:
  /// Up to the final norm's output, in the workspace.
  void forward(const MicroBatch& batch, PhaseClock& clock);
  /// The logits exist one chunk at a time, so with a `grad_scale` the head's backward pass happens here too.
  void score(const MicroBatch& batch, const Tensor& grad_scale, bool overwrite_head_grad, PhaseClock& clock);

  Stages& stages_;
  PassOps ops_;
  size_t head_stage_;
  at::TensorOptions options_;
  int64_t padding_id_;
  Weight embedding_;
  Weight head_;
  BlockWorkspace work_;
  std::vector<Block> blocks_;  ///< block i is stage i + 1
  StreamNorm final_norm_;
  NormInput final_input_;
  Tensor logits_;
};

}  // namespace accelbench
