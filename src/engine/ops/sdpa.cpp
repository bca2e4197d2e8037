#include "engine/ops/sdpa.hpp"

#include <ATen/SDPBackend.h>
#include <ATen/ops/_fused_sdp_choice.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <c10/core/AutogradState.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd.h>

#include <utility>

namespace accelbench {
namespace {

std::vector<Tensor> leaves_of(const Attention& op) {
  return {op.q.detach().requires_grad_(), op.k.detach().requires_grad_(), op.v.detach().requires_grad_()};
}

/// Calls one of LibTorch's two functions of this signature, with heads before positions.
template <typename Function>
auto call_with_leaves(const Sdpa& sdpa, const std::vector<Tensor>& leaves, Function function) {
  const int64_t group = leaves[0].size(2) / leaves[1].size(2);
  // AMD's fastest backward needs the same strides in all three, so the repeated layout makes each dense.
  const auto laid_out = [&](const Tensor& x, int64_t copies) {
    if (!sdpa.repeats_kv_heads) return x.transpose(1, 2);
    return x.unsqueeze(3).expand({-1, -1, -1, copies, -1}).flatten(2, 3).contiguous().transpose(1, 2);
  };
  return function(laid_out(leaves[0], 1), laid_out(leaves[1], group), laid_out(leaves[2], group),
                  sdpa.mask.defined() ? std::optional(sdpa.mask) : std::nullopt, /*dropout_p=*/0.0,
                  sdpa.is_causal,
                  /*scale=*/std::nullopt, /*enable_gqa=*/group > 1 && !sdpa.repeats_kv_heads);
}

}  // namespace

AttentionKernel Sdpa::back_end(const Attention& op) const {
  const c10::AutoGradMode recording(true);
  switch (static_cast<at::SDPBackend>(call_with_leaves(*this, leaves_of(op), at::_fused_sdp_choice))) {
    case at::SDPBackend::flash_attention:
      return AttentionKernel::flash;
    case at::SDPBackend::efficient_attention:
      return AttentionKernel::efficient;
    case at::SDPBackend::cudnn_attention:
      return AttentionKernel::cudnn;
    case at::SDPBackend::math:
      return AttentionKernel::math;
    default:
      C10_THROW_ERROR(Error, "LibTorch has no attention back end for these operands");
  }
}

void Sdpa::forward(Attention& op) const {
  const c10::AutoGradMode recording(true);
  op.out.reset();
  op.kept = leaves_of(op);
  const Tensor out = call_with_leaves(*this, op.kept, at::scaled_dot_product_attention).transpose(1, 2);
  op.kept.push_back(out);
  op.out = out.detach().contiguous().view({out.size(0) * out.size(1), -1});
}

void Sdpa::backward(Attention& op, const AttentionGradients& gradients) {
  // Handing so small a graph to autograd's device thread would only add a wait.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  std::vector<Tensor> leaves = std::exchange(op.kept, {});
  const Tensor out = leaves.back();
  leaves.pop_back();
  const std::vector<Tensor> found = torch::autograd::grad({out}, leaves, {gradients.d_out.view(out.sizes())});
  gradients.dq.copy_(found[0]);
  gradients.dk.copy_(found[1]);
  gradients.dv.copy_(found[2]);
}

}  // namespace accelbench
