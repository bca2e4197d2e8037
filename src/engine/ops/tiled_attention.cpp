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
  explicit TiledAttention(const kernels::CpuKernelSet& kernels) : kernels_(kernels) {
    kernel_name = name_of(AttentionKernel::tiled);
  }

  void forward(Attention& op) override {
    if (op.kept.empty()) {
      const Tensor& q = op.q;
      op.out = at::empty({q.size(0) * q.size(1), q.size(2) * q.size(3)}, q.options());
      op.kept = {at::empty({q.size(0), q.size(2), q.size(1)}, at::kFloat)};
    }
    kernels_.attention_forward(arguments(op));
  }

  void backward(AttentionBackward& op) override {
    kernels_.attention_backward(arguments(op),
                                {rows_of(op.d_out), token_rows(op.dq), token_rows(op.dk), token_rows(op.dv)});
  }

 private:
  static kernels::Attention arguments(const Attention& op) {
    return {.dtype = dtype_of(op.q),
            .batch = op.q.size(0),
            .seq_len = op.q.size(1),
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
};

}  // namespace

std::unique_ptr<AttentionRunner> tiled_attention(const kernels::CpuKernelSet& kernels) {
  return std::make_unique<TiledAttention>(kernels);
}

}  // namespace accelbench
