// One way of calling LibTorch's attention, forward and backward.
#pragma once

#include "bench/attention_choice.hpp"
#include "engine/ops/ops.hpp"

namespace accelbench {

/// The back ends that do not store the scores.
inline constexpr std::array kFusedBackEnds{AttentionKernel::cudnn, AttentionKernel::flash,
                                           AttentionKernel::efficient};

struct Sdpa {
  /// For operands of `op`'s length and window. A GPU's flash takes a window as it is, and the others as a
  /// mask.
  static Sdpa of(AttentionVariant variant, const Attention& op);

  AttentionVariant variant;  ///< an `automatic` back end leaves the choice to LibTorch
  bool is_causal = true;     ///< false with a mask
  Tensor mask;
  std::optional<int64_t> flash_window;  ///< with one it calls flash directly, which also takes a ragged batch

  /// The back end that forward() would use. If there is none, LibTorch's reasons are added to `refusals`.
  std::optional<AttentionKernel> back_end(const Attention& op, std::string& refusals) const;

  /// Records a small autograd graph in `op.kept`, which gives the backward pass of whichever back end ran.
  void forward(Attention& op) const;
  static void backward(AttentionBackward& op);

  void forward_and_backward(AttentionBackward& op) const {
    forward(op);
    backward(op);
  }
};

/// One layer's attention on random values. They are parts of one matrix, as the model's are, since strides
/// decide which kernel runs.
Attention random_attention(const Job& job, int64_t layer, const at::TensorOptions& options);
/// With a gradient of the output, and room for the others.
AttentionBackward with_gradients(const Attention& op);

}  // namespace accelbench
