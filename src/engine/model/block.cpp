#include "engine/model/block.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include "core/rope_table.hpp"

namespace accelbench {
namespace {

Tensor token_matrix(const Job& job, int64_t width, const at::TensorOptions& options) {
  return at::empty({job.micro_batch_tokens(), width}, options);
}

int64_t qk_width(const ModelConfig& model) { return (model.heads + model.kv_heads) * model.head_dim; }

}  // namespace

BlockWorkspace::BlockWorkspace(const Job& job, const at::TensorOptions& options) {
  const ModelConfig& model = job.model.config;
  RopeTable table = rope_table(model.rope, model.head_dim, job.seq_len);
  const auto upload = [&](std::vector<float>& values) {
    return at::from_blob(values.data(), {job.seq_len, model.head_dim / 2}, at::kFloat)
        .clone()
        .to(options.device());
  };
  cos = upload(table.cos);
  sin = upload(table.sin);
  for (Tensor* matrix : {&branch, &d_stream, &d_normed}) *matrix = token_matrix(job, model.width, options);
  d_qkv = token_matrix(job, model.qkv_width(), options);
  if (model.qk_norm) d_normed_qk = token_matrix(job, qk_width(model), options);
  d_attention = token_matrix(job, model.query_width(), options);
  d_activated = token_matrix(job, model.mlp_width, options);
}

StreamNorm::StreamNorm(const Job& job, Site site, Weight weight, const at::TensorOptions& options)
    : site_(site),
      weight_(std::move(weight)),
      epsilon_(job.model.config.norm_epsilon),
      input_(token_matrix(job, job.model.config.width, options)),
      output_(token_matrix(job, job.model.config.width, options)),
      rstd_(token_matrix(job, 1, options.dtype(at::kFloat))) {}

const Tensor& StreamNorm::forward(Ops& ops, const Tensor& stream, const Tensor& branch) const {
  if (stream.defined()) {
    ops.norm({site_, stream, branch, weight_.value, epsilon_, input_, output_, rstd_});
  } else {
    ops.norm({site_, input_, {}, weight_.value, epsilon_, {}, output_, rstd_});
  }
  return output_;
}

void StreamNorm::backward(Ops& ops, const Tensor& dy, const Tensor& d_stream, bool accumulate) const {
  ops.norm_backward({site_, dy, input_, weight_.value, rstd_, d_stream, accumulate, weight_.grad});
}

void Block::Projection::forward(Ops& ops, const Tensor& x, const Tensor& y) const {
  ops.linear({site, x, weight.value, bias.value, y});
}

void Block::Projection::backward(Ops& ops, const Tensor& dy, const Tensor& x, const Tensor& dx) const {
  ops.linear_backward({site, dy, x, weight.value, dx, weight.grad, bias.grad});
}

Block::Block(const Job& job, int64_t layer, const ParameterGroup& group, const at::TensorOptions& options)
    : job_(job),
      layer_(layer),
      attention_norm_(job, {Operation::attention_norm, layer}, group.weight(Role::attention_norm), options),
      mlp_norm_(job, {Operation::mlp_norm, layer}, group.weight(Role::mlp_norm), options),
      to_qkv_{{Operation::qkv, layer}, group.weight(Role::qkv), group.weight(Role::qkv_bias)},
      attention_out_{{Operation::attention_out, layer},
                     group.weight(Role::attention_out),
                     group.weight(Role::attention_out_bias)},
      to_gate_up_{{Operation::gate_up, layer}, group.weight(Role::gate_up), group.weight(Role::gate_up_bias)},
      down_{{Operation::down, layer}, group.weight(Role::down), group.weight(Role::down_bias)},
      qkv_(token_matrix(job, job.model.config.qkv_width(), options)),
      rotated_(qkv_),
      gate_up_(token_matrix(job, 2 * job.model.config.mlp_width, options)),
      activated_(token_matrix(job, job.model.config.mlp_width, options)) {
  const ModelConfig& model = job.model.config;
  if (model.qk_norm) {
    const auto rstd = [&](int64_t heads) {
      return token_matrix(job, heads, options.dtype(at::kFloat)).unsqueeze(2);
    };
    head_norms_ = {
        {{Operation::q_norm, layer}, group.weight(Role::q_norm), 0, model.heads, rstd(model.heads)},
        {{Operation::k_norm, layer},
         group.weight(Role::k_norm),
         model.heads,
         model.kv_heads,
         rstd(model.kv_heads)}};
    rotated_ = token_matrix(job, qk_width(model), options);
  }
  const auto [q, k, v] = split_heads(rotated_, qkv_);
  attention_ = {.site = {Operation::attention, layer}, .q = q, .k = k, .v = v, .window = job.window(layer)};
}

Tensor Block::heads_of(const Tensor& matrix, int64_t first, int64_t count) const {
  return matrix.view({matrix.size(0), -1, job_.model.config.head_dim}).narrow(1, first, count);
}

std::array<Tensor, 3> Block::split_heads(const Tensor& queries_and_keys, const Tensor& qkv) const {
  const ModelConfig& model = job_.model.config;
  const auto by_sample = [&](const Tensor& heads) {
    return heads.unflatten(0, {job_.batch_size, job_.seq_len});
  };
  return {by_sample(heads_of(queries_and_keys, 0, model.heads)),
          by_sample(heads_of(queries_and_keys, model.heads, model.kv_heads)),
          by_sample(heads_of(qkv, model.heads + model.kv_heads, model.kv_heads))};
}

void Block::rotate(Ops& ops, const Tensor& queries_and_keys, const BlockWorkspace& work, bool inverse) const {
  const ModelConfig& model = job_.model.config;
  ops.rope({{Operation::rope, layer_},
            heads_of(queries_and_keys, 0, model.heads + model.kv_heads),
            work.cos,
            work.sin,
            inverse});
}

const Tensor& Block::forward(Ops& ops, const Tensor& stream, const BlockWorkspace& work) {
  to_qkv_.forward(ops, attention_norm_.forward(ops, stream, work.branch), qkv_);
  for (const HeadNorm& norm : head_norms_) {
    const auto part = [&](const Tensor& matrix) { return heads_of(matrix, norm.first_head, norm.heads); };
    ops.norm({norm.site,
              part(qkv_),
              {},
              norm.weight.value,
              job_.model.config.norm_epsilon,
              {},
              part(rotated_),
              norm.rstd});
  }
  rotate(ops, rotated_, work, /*inverse=*/false);
  ops.attention(attention_);
  attention_out_.forward(ops, attention_.out, work.branch);

  to_gate_up_.forward(ops, mlp_norm_.forward(ops, attention_norm_.input(), work.branch), gate_up_);
  ops.swiglu({{Operation::swiglu, layer_}, gate_up_, activated_});
  down_.forward(ops, activated_, work.branch);
  return mlp_norm_.input();
}

void Block::backward(Ops& ops, const BlockWorkspace& work) {
  down_.backward(ops, work.d_stream, activated_, work.d_activated);
  ops.swiglu_backward({{Operation::swiglu, layer_}, work.d_activated, gate_up_});
  to_gate_up_.backward(ops, gate_up_, mlp_norm_.output(), work.d_normed);
  mlp_norm_.backward(ops, work.d_normed, work.d_stream, /*accumulate=*/true);

  attention_out_.backward(ops, work.d_stream, attention_.out, work.d_attention);
  const Tensor& d_rotated = head_norms_.empty() ? work.d_qkv : work.d_normed_qk;
  const auto [dq, dk, dv] = split_heads(d_rotated, work.d_qkv);
  ops.attention_backward(attention_, {work.d_attention, dq, dk, dv});
  rotate(ops, d_rotated, work, /*inverse=*/true);
  for (const HeadNorm& norm : head_norms_) {
    const auto part = [&](const Tensor& matrix) { return heads_of(matrix, norm.first_head, norm.heads); };
    ops.norm_backward({norm.site, part(d_rotated), part(qkv_), norm.weight.value, norm.rstd, part(work.d_qkv),
                       false, norm.weight.grad});
  }
  to_qkv_.backward(ops, work.d_qkv, attention_norm_.output(), work.d_normed);
  attention_norm_.backward(ops, work.d_normed, work.d_stream, /*accumulate=*/true);
}

}  // namespace accelbench
