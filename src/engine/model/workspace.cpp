#include "engine/model/workspace.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>

#include "job/rope_table.hpp"

namespace accelbench {

Tensor token_matrix(const Job& job, int64_t width, const at::TensorOptions& options) {
  return at::empty({job.micro_batch_tokens(), width}, options);
}

BlockWorkspace::BlockWorkspace(const Job& job, const at::TensorOptions& options) {
  const ModelSpec& model = job.model.spec;
  const AttentionSpec& attention = model.typical_layer().attention;
  RopeTable table = rope_table(attention.rope, attention.head_dim, job.seq_len);
  const auto upload = [&](std::vector<float>& values) {
    return at::from_blob(values.data(), {job.seq_len, attention.head_dim / 2}, at::kFloat)
        .clone()
        .to(options.device());
  };
  cos = upload(table.cos);
  sin = upload(table.sin);
  for (Tensor* matrix : {&branch, &normed, &d_stream, &d_normed})
    *matrix = token_matrix(job, model.hidden_size, options);
  for (Tensor* matrix : {&activated, &d_activated})
    *matrix = token_matrix(job, model.typical_layer().mlp.intermediate_size, options);
  d_qkv = token_matrix(job, attention.qkv_size(), options);
  if (attention.qk_norm)
    d_normed_qk = token_matrix(job, (attention.heads + attention.kv_heads) * attention.head_dim, options);
  d_attention = token_matrix(job, attention.q_size(), options);
  if (!job.lora) return;
  d_low_rank = token_matrix(job, job.lora->rank * std::ssize(job.lora->targets), options);
  unread_grad = at::zeros({std::max(model.hidden_size, attention.head_dim)},
                          options.dtype(state_type(job.execution.precision)));
}

NormInput::NormInput(const Job& job, const at::TensorOptions& options)
    : values(token_matrix(job, job.model.spec.hidden_size, options)),
      rstd(token_matrix(job, 1, options.dtype(at::kFloat))) {}

void StreamNorm::forward(Ops& ops, const Tensor& stream, const NormInput& input, const BlockWorkspace& work,
                         const Tensor& y) const {
  if (stream.defined()) {
    ops.norm({site, stream, work.branch, weight.value, epsilon, input.values, y, input.rstd});
  } else {
    ops.norm({site, input.values, {}, weight.value, epsilon, {}, y, input.rstd});
  }
}

void StreamNorm::backward(Ops& ops, const NormInput& input, const BlockWorkspace& work,
                          bool accumulate) const {
  ops.norm_backward({site, work.d_normed, input.values, weight.value, input.rstd, work.d_stream, accumulate,
                     work.grad_of(weight)});
}

}  // namespace accelbench
