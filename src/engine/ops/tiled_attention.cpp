// Our own attention kernels for the CPU.
#include <ATen/ops/empty.h>

#include "engine/ops/attention_runner.hpp"
#include "engine/ops/kernel_operands.hpp"

namespace accelbench {
namespace {

/// Of [batch, seq_len, heads, head_dim]. A view, so that a layout which needs a copy is an error.
kernels::Rows token_rows(const Tensor& x) { return rows_of(x.view({-1, x.size(2), x.size(3)})); }

class TiledAttention final : public AttentionRunner {
 public:
  TiledAttention(const kernels::CpuKernelSet& kernels, int64_t most_tokens)
      : kernels_(kernels), most_tokens_(most_tokens) {
    kernel_name = ragged_name = name_of(AttentionKernel::tiled);
  }

  void forward(Attention& op) override {
    const int64_t tokens = op.q.size(0) * op.q.size(1);
    const int64_t heads = op.q.size(2);
    if (op.kept.empty()) {
      op.out = at::empty({most_tokens_, heads * op.q.size(3)}, op.q.options());
      op.kept = {at::empty({most_tokens_ * heads}, at::kFloat)};
    }
    op.out.resize_({tokens, heads * op.q.size(3)});
    op.kept[0].resize_({tokens * heads});
    kernels_.attention_forward(arguments(op, op.starts()));
  }

  void backward(AttentionBackward& op) override {
    kernels_.attention_backward(arguments(op, op.starts()),
                                {rows_of(op.d_out), token_rows(op.dq), token_rows(op.dk), token_rows(op.dv)});
  }

 private:
  static kernels::Attention arguments(const Attention& op, const std::vector<int64_t>& starts) {
    return {.dtype = dtype_of(op.q),
            .sequences = std::ssize(starts) - 1,
            .starts = starts.data(),
            .heads = op.q.size(2),
            .kv_heads = op.k.size(2),
            .head_dim = op.q.size(3),
            .window = op.window,
            .q = token_rows(op.q),
            .k = token_rows(op.k),
            .v = token_rows(op.v),
            .out = rows_of(op.out),
            .log2_sums = dense<float>(op.kept[0])};
  }

  const kernels::CpuKernelSet& kernels_;
  int64_t most_tokens_;
};

}  // namespace

std::unique_ptr<AttentionRunner> tiled_attention(const kernels::CpuKernelSet& kernels, int64_t most_tokens) {
  return std::make_unique<TiledAttention>(kernels, most_tokens);
}

}  // namespace accelbench
