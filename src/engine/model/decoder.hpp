// The whole model: from a micro-batch of tokens to their losses, and back to the weights' gradients.
#pragma once

#include <functional>

#include "bench/trainer.hpp"
#include "engine/model/block.hpp"

namespace accelbench {

/// Flat, with one element a token.
struct MicroBatch {
  Tensor ids;
  Tensor targets;
  Tensor losses;  ///< overwritten
};

/// Told each time that a stretch of a phase has been queued.
using PhaseMarker = std::function<void(Phase)>;

class Decoder {
 public:
  Decoder(const Job& job, const std::vector<ParameterGroup>& groups, at::Device device);

  void evaluate(Ops& ops, const MicroBatch& batch);
  /// Also adds the gradient of grad_scale times the sum of the losses to the groups' gradients.
  void train(Ops& ops, const MicroBatch& batch, const Tensor& grad_scale, const PhaseMarker& mark);

 private:
  /// The logits exist one chunk at a time, so with a `grad_scale` the head's backward pass happens here too.
  void forward(Ops& ops, const MicroBatch& batch, const Tensor& grad_scale, const PhaseMarker& mark);

  at::TensorOptions options_;
  int64_t padding_id_;
  Weight embedding_;
  Weight head_;
  BlockWorkspace work_;
  std::vector<Block> blocks_;
  StreamNorm final_norm_;
  Tensor logits_;
};

}  // namespace accelbench
