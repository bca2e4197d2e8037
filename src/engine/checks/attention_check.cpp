#include "engine/checks/attention_check.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/full_like.h>
#include <ATen/ops/randn.h>

#include <algorithm>
#include <cmath>

#include "engine/checks/error_ratio.hpp"
#include "engine/ops/attention_runner.hpp"

namespace accelbench {
namespace {

std::vector<Tensor> results_of(const Attention& forward, const Tensor& d_out,
                               const std::function<void(AttentionBackward&)>& run) {
  const auto unwritten = [](const Tensor& x) { return at::full_like(x, NAN); };
  AttentionBackward op{forward, d_out, unwritten(forward.q), unwritten(forward.k), unwritten(forward.v)};
  run(op);
  return {op.out.cpu(), op.dq.cpu(), op.dk.cpu(), op.dv.cpu()};
}

}  // namespace

AttentionShape checked_shape(const AttentionSpec& attention, int64_t seq_len, int64_t window) {
  constexpr int64_t kLength = 256;
  constexpr int64_t kLongestWindow = 4096;
  const int64_t heads = attention.heads > attention.kv_heads ? 4 : 2;
  if (window >= seq_len) {
    const int64_t length = std::min(seq_len, kLength);
    return {2, length, heads, 2, attention.head_dim, length, !attention.qk_norm};
  }
  window = std::min(window, kLongestWindow);
  return {1, std::min(seq_len, window + kLength), heads, 2, attention.head_dim, window, !attention.qk_norm};
}

AttentionShape ragged_shape(AttentionShape shape) {
  const bool has_window = shape.window < shape.seq_len;
  shape.starts = {0, std::min<int64_t>(37, shape.seq_len)};
  for (int64_t row = 0; row < shape.batch; ++row) shape.starts.push_back(shape.starts.back() + shape.seq_len);
  shape.starts.push_back(shape.starts.back() + 1);
  shape.batch = 1;
  shape.seq_len = shape.starts.back();
  if (!has_window) shape.window = shape.seq_len;
  return shape;
}

AttentionCheck::AttentionCheck(const AttentionShape& shape, const at::TensorOptions& options) {
  const at::Generator generator = at::detail::createCPUGenerator(1);
  const auto random = [&](int64_t heads) {
    return at::randn({shape.batch, shape.seq_len, heads, shape.head_dim}, generator);
  };
  const auto on_device = [&](const Tensor& x, int64_t gap) {
    return at::empty({shape.batch, shape.seq_len, x.size(2) + gap, shape.head_dim}, options)
        .narrow(2, 0, x.size(2))
        .copy_(x);
  };
  Tensor q = random(shape.heads);
  const Tensor k = random(shape.kv_heads);
  if (shape.window < shape.seq_len) {
    // One key among thousands would not show. So each query leans toward the last key inside its window, and
    // toward the first outside, until each weighs as much as all others.
    const Tensor edges = k.roll(shape.window - 1, 1) + k.roll(shape.window, 1);
    const double lean =
        std::log(static_cast<double>(shape.window)) / std::sqrt(static_cast<double>(shape.head_dim));
    q.narrow(1, shape.window, shape.seq_len - shape.window)
        .add_(edges.repeat_interleave(shape.heads / shape.kv_heads, 2).slice(1, shape.window), lean);
  }
  const Tensor v = random(shape.kv_heads);
  const std::vector<Tensor> qkv =
      shape.is_one_matrix ? on_device(at::cat({q, k, v}, 2), 0)
                                .split_with_sizes({shape.heads, shape.kv_heads, shape.kv_heads}, 2)
                          : std::vector{on_device(q, 2), on_device(k, 6), on_device(v, 8)};
  operands_ = {.q = qkv[0], .k = qkv[1], .v = qkv[2], .window = shape.window};
  if (!shape.starts.empty()) operands_ = with_sequences(operands_, shape.starts);
  d_out_ = on_device(random(shape.heads), 0).view({shape.batch * shape.seq_len, -1});

  const auto wide = [](const Tensor& x) { return x.to(at::kCPU, at::kFloat); };
  Attention exact = operands_;
  for (Tensor* x : {&exact.q, &exact.k, &exact.v}) *x = wide(*x);
  expected_ = results_of(exact, wide(d_out_),
                         [](AttentionBackward& op) { AttentionRunner().forward_and_backward(op); });
}

double AttentionCheck::error_ratio(const std::function<void(AttentionBackward&)>& run) const {
  // In bf16 the probabilities are rounded before they are summed. A GPU's fp32 may be TF32, with 3 more bits.
  double share = d_out_.scalar_type() != at::kFloat ? 0x1p-3 : d_out_.is_cpu() ? 1e-4 : 0x1p-6;
  // Where one key takes nearly all the weight, the scores' gradient is a small difference of rounded terms.
  if (operands_.window < operands_.q.size(1)) share *= 2;
  const std::vector<Tensor> found = results_of(operands_, d_out_, run);
  double worst = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    // Errors grow with their row, and the first positions' rows are far larger than the rest.
    const Tensor rows = expected_[i].reshape({-1, operands_.q.size(3)});
    const Tensor typical = root_mean_square(rows) + rows.square().mean(1, /*keepdim=*/true).sqrt();
    worst = std::max(worst, accelbench::error_ratio(found[i].reshape_as(rows), rows, typical * share));
  }
  return worst;
}

double AttentionCheck::error_ratio(const AttentionVariant& variant) const {
  return error_ratio(std::bind_front(&Sdpa::forward_and_backward, Sdpa::of(variant, operands_)));
}

}  // namespace accelbench
