#include "engine/ops/sdpa.hpp"

#include <ATen/Context.h>
#include <ATen/SDPBackend.h>
#include <ATen/ops/_flash_attention_forward.h>
#include <ATen/ops/_fused_sdp_choice.h>
#include <ATen/ops/full.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <c10/core/AutogradState.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd.h>

#include <cmath>
#include <utility>

#include "util/text.hpp"

namespace accelbench {
namespace {

/// Keeps LibTorch's reasons for turning a back end down.
struct RefusalCollector final : c10::WarningHandler {
  explicit RefusalCollector(std::string& into) : reasons(into) {}

  void process(const c10::Warning& warning) override {
    const std::string reason(trimmed(warning.msg().substr(0, warning.msg().find(" (Triggered"))));
    if (!contains(reasons, reason)) reasons += " " + reason;
  }
  std::string& reasons;
};

void enable_only(AttentionKernel wanted) {
  const auto is_enabled = [&](AttentionKernel kernel) {
    return wanted == kernel || wanted == AttentionKernel::automatic;
  };
  at::globalContext().setSDPUseFlash(is_enabled(AttentionKernel::flash));
  at::globalContext().setSDPUseMemEfficient(is_enabled(AttentionKernel::efficient));
  at::globalContext().setSDPUseCuDNN(is_enabled(AttentionKernel::cudnn));
  at::globalContext().setSDPUseMath(is_enabled(AttentionKernel::math));
  // Left on, it is the last resort, and throws before LibTorch says why the others cannot serve.
  at::globalContext().setSDPUseOverrideable(false);
}

std::vector<Tensor> leaves_of(const Attention& op) {
  return {op.q.detach().requires_grad_(), op.k.detach().requires_grad_(), op.v.detach().requires_grad_()};
}

/// Q, K and V as the variant passes them, each [batch, seq_len, heads, head_dim].
std::vector<Tensor> laid_out(const AttentionVariant& variant, std::vector<Tensor> operands) {
  if (!variant.repeats_kv_heads) return operands;
  // AMD's fastest backward needs the same strides in all three, so the repeated layout makes each dense.
  const int64_t heads = operands[0].size(2);
  for (Tensor& x : operands)
    x = x.unsqueeze(3).expand({-1, -1, -1, heads / x.size(2), -1}).flatten(2, 3).contiguous();
  return operands;
}

/// Calls one of LibTorch's two functions of this signature, which take heads before positions.
template <typename Function>
auto call_sdpa(const Sdpa& sdpa, const std::vector<Tensor>& qkv, Function function) {
  enable_only(sdpa.variant.back_end);
  return function(qkv[0].transpose(1, 2), qkv[1].transpose(1, 2), qkv[2].transpose(1, 2),
                  sdpa.mask.defined() ? std::optional(sdpa.mask) : std::nullopt, /*dropout_p=*/0.0,
                  sdpa.is_causal, /*scale=*/std::nullopt, /*enable_gqa=*/qkv[0].size(2) > qkv[1].size(2));
}

/// Flash counts the keys to the left of a query's own, and takes ragged operands without their batch.
Tensor flash_directly(std::vector<Tensor> qkv, const Attention& op, int64_t window) {
  const std::vector<int64_t> starts = op.starts();
  int64_t longest = 0;
  for (size_t i = 1; i < starts.size(); ++i) longest = std::max(longest, starts[i] - starts[i - 1]);
  std::optional<Tensor> offsets;
  if (op.is_ragged()) {
    offsets = op.sequences.offsets;
    for (Tensor& x : qkv) x = x.squeeze(0);
  }
  const auto side = [&](int64_t keys) { return window < longest ? std::optional(keys) : std::nullopt; };
  const Tensor out = std::get<0>(at::_flash_attention_forward(
      qkv[0], qkv[1], qkv[2], offsets, offsets, longest, longest, /*dropout_p=*/0.0, /*is_causal=*/true,
      /*return_debug_mask=*/false, /*scale=*/std::optional<double>(), /*window_size_left=*/side(window - 1),
      /*window_size_right=*/side(0)));
  return op.is_ragged() ? out.unsqueeze(0) : out;
}

}  // namespace

Sdpa Sdpa::of(AttentionVariant variant, const Attention& op) {
  const int64_t length = op.q.size(1);
  if (op.window >= length) return {variant};
  if (variant.back_end == AttentionKernel::flash && !op.q.is_cpu() && flash_takes_window(op.q.size(3)))
    return {.variant = variant, .flash_window = op.window};
  const Tensor hidden = at::full({length, length}, -INFINITY, op.q.options());
  return {.variant = variant, .is_causal = false, .mask = hidden.triu(1).add_(hidden.tril(-op.window))};
}

std::optional<AttentionKernel> Sdpa::back_end(const Attention& op, std::string& refusals) const {
  const c10::AutoGradMode recording(true);
  RefusalCollector collector(refusals);
  const c10::WarningUtils::WarningHandlerGuard collecting(&collector);
  at::SDPBackend chosen{};
  try {
    chosen = static_cast<at::SDPBackend>(
        call_sdpa(*this, laid_out(variant, leaves_of(op)), at::_fused_sdp_choice));
  } catch (const c10::OutOfMemoryError&) {
    throw;
  } catch (const c10::Error&) {
    return std::nullopt;
  }
  switch (chosen) {
    case at::SDPBackend::flash_attention:
      return AttentionKernel::flash;
    case at::SDPBackend::efficient_attention:
      return AttentionKernel::efficient;
    case at::SDPBackend::cudnn_attention:
      return AttentionKernel::cudnn;
    case at::SDPBackend::math:
      return AttentionKernel::math;
    default:
      return std::nullopt;
  }
}

void Sdpa::forward(Attention& op) const {
  const c10::AutoGradMode recording(true);
  op.out.reset();
  op.kept = leaves_of(op);
  const std::vector<Tensor> qkv = laid_out(variant, op.kept);
  const Tensor out = flash_window ? flash_directly(qkv, op, *flash_window)
                                  : call_sdpa(*this, qkv, at::scaled_dot_product_attention).transpose(1, 2);
  op.kept.push_back(out);
  op.out = out.detach().contiguous().view({out.size(0) * out.size(1), -1});
}

void Sdpa::backward(AttentionBackward& op) {
  // Handing so small a graph to autograd's device thread would only add a wait.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  std::vector<Tensor> leaves = std::exchange(op.kept, {});
  const Tensor out = leaves.back();
  leaves.pop_back();
  const std::vector<Tensor> found = torch::autograd::grad({out}, leaves, {op.d_out.view(out.sizes())});
  const auto adopt = [](Tensor& wanted, const Tensor& made) {
    wanted = made.is_contiguous() && made.dtype() == wanted.dtype() ? made : wanted.copy_(made);
  };
  adopt(op.dq, found[0]);
  adopt(op.dk, found[1]);
  op.dv.copy_(found[2]);
}

Attention random_attention(const Job& job, int64_t layer, const at::TensorOptions& options) {
  const AttentionSpec& spec = job.model.spec.layers[layer].attention;
  const std::vector<Tensor> qkv =
      at::randn({job.batch_size, job.seq_len, spec.heads + 2 * spec.kv_heads, spec.head_dim}, options)
          .split_with_sizes({spec.heads, spec.kv_heads, spec.kv_heads}, 2);
  return {{Operation::attention, layer}, qkv[0], qkv[1], qkv[2], job.window(layer)};
}

AttentionBackward with_gradients(const Attention& op) {
  return {op, op.q.clone().flatten(2).flatten(0, 1), op.q.clone(), op.k.clone(), op.v.clone()};
}

}  // namespace accelbench
