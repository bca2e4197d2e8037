// That the check of attention passes what is right, and catches what a back end may get wrong.
#include <gmock/gmock.h>

#include "engine/checks/attention_check.hpp"
#include "engine/ops/backend_stack.hpp"
#include "tests/engine/training.hpp"

namespace accelbench {
namespace {

/// Of the attention that a job with this `execution` gets.
double attention_error(const Runtime& runtime, const Execution& execution, const AttentionShape& shape) {
  Job job{.model = find_model("tiny"),
          .seq_len = shape.seq_len,
          .batch_size = shape.batch,
          .execution = execution};
  for (LayerSpec& layer : job.model.spec.layers)
    layer.attention = {shape.heads, shape.kv_heads, shape.head_dim, shape.window};
  Ranks ranks;
  Warnings warnings;
  const BackendStack stack(job, runtime, 0, ranks, warnings);
  return AttentionCheck(shape, at::dtype(at::kBFloat16)).error_ratio([&](AttentionBackward& op) {
    static_cast<Attention&>(op) = stack.outermost().call<Attention>(op);
    op = stack.outermost().call(op);
  });
}

TEST(AttentionCheck, PassesEachLayoutAndCatchesWrongValuesOrGradients) {
  const Runtime runtime = emulated_runtime(small_job(Precision::bf16), 32);
  const AttentionShape shape{2, 151, 6, 2, 48, 151};
  for (const KvHeads layout : {KvHeads::grouped, KvHeads::repeated})
    EXPECT_LE(attention_error(runtime, {.kv_heads = layout}, shape), 1) << name_of(layout);
  for (const Fault fault : {Fault::no_causal_mask, Fault::lost_attention_grad})
    EXPECT_GT(attention_error(runtime, {.fault = fault}, shape), 1) << name_of(fault);
}

TEST(AttentionCheck, TakesTheJobsHeadSizeAndWindow) {
  const Job job{.model = find_model("llama2-70b"), .seq_len = 32768};
  const AttentionShape shape = checked_shape(job.model.spec.typical_layer().attention, job.seq_len, 1024);
  EXPECT_EQ(shape.head_dim, 128);
  EXPECT_EQ(shape.window, 1024);
  EXPECT_GT(shape.seq_len, shape.window);
  EXPECT_GT(shape.heads, shape.kv_heads);
  EXPECT_EQ(checked_shape(job.model.spec.typical_layer().attention, job.seq_len, 32768).window,
            checked_shape(job.model.spec.typical_layer().attention, job.seq_len, 32768).seq_len);
}

/// Attention that rounds to bf16 wherever a GPU's kernels may: the scaled queries, the probabilities, the
/// scores' gradient, and each repeated head's results.
void round_as_flash_does(AttentionBackward& op) {
  const int64_t length = op.q.size(1);
  const int64_t group = op.q.size(2) / op.k.size(2);
  const double scale = 1 / std::sqrt(static_cast<double>(op.q.size(3)));
  const auto rounded = [](const Tensor& x) { return x.to(at::kBFloat16).to(at::kFloat); };
  const auto by_head = [](const Tensor& x, int64_t copies) {
    return x.to(at::kFloat).repeat_interleave(copies, 2).transpose(1, 2);
  };
  const auto over_group = [&](const Tensor& x) {
    return rounded(x).unflatten(1, {-1, group}).sum(2).transpose(1, 2);
  };
  const Tensor q = by_head(op.q, 1);
  const Tensor k = by_head(op.k, group);
  const Tensor v = by_head(op.v, group);
  const Tensor d_out = by_head(op.d_out.view(op.q.sizes()), 1);
  const Tensor is_seen = q.new_ones({length, length}, at::kBool).tril().triu(1 - op.window);
  const Tensor p = rounded(q * scale).matmul(k.mT()).where(is_seen, -INFINITY).softmax(-1);
  const Tensor out = rounded(rounded(p).matmul(v));
  const Tensor d_scores = rounded(p * (d_out.matmul(v.mT()) - (d_out * out).sum(-1, true)));
  op.out = out.transpose(1, 2).to(at::kBFloat16);
  op.dq.copy_((d_scores.matmul(k) * scale).transpose(1, 2));
  op.dk.copy_(over_group(d_scores.mT().matmul(q) * scale));
  op.dv.copy_(over_group(rounded(p).mT().matmul(d_out)));
}

TEST(AttentionCheck, LeavesAGpusRoundingAWideMargin) {
  Job job{.model = find_model("llama2-70b"), .seq_len = 8192};
  for (const auto& [head_dim, window] : {std::pair(16, 8192),
                                         {64, 8192},
                                         {128, 8192},
                                         {256, 8192},
                                         {16, 8},
                                         {64, 1024},
                                         {256, 512},
                                         {128, 4096}}) {
    for (LayerSpec& layer : job.model.spec.layers) layer.attention.head_dim = head_dim;
    const AttentionCheck check(checked_shape(job.model.spec.typical_layer().attention, job.seq_len, window),
                               at::dtype(at::kBFloat16));
    EXPECT_LT(check.error_ratio(round_as_flash_does), 0.5) << head_dim << " " << window;
  }
}

TEST(AttentionCheck, CatchesAWindowThatIsOneTokenOff) {
  const Job job = small_job(Precision::bf16);
  const std::unique_ptr<AttentionRunner> tiled = tiled_attention(*cpu_runtime(job).cpu_kernels);
  for (const int64_t window : {2, 100, 1024}) {
    const AttentionCheck check({1, window + 256, 4, 2, 128, window}, at::dtype(at::kBFloat16));
    const auto error_with = [&](int64_t used) {
      return check.error_ratio([&](AttentionBackward& op) {
        op.window = used;
        tiled->forward(op);
        tiled->backward(op);
      });
    };
    EXPECT_LT(error_with(window), 0.5) << window;
    for (const int64_t wrong : {window - 1, window + 1, window + 256})
      EXPECT_GT(error_with(wrong), 5) << wrong;
  }
}

}  // namespace
}  // namespace accelbench
