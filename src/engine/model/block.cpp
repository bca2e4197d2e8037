#include "engine/model/block.hpp"

namespace accelbench {

Block::Block(const Job& job, int64_t layer, const Stages& stages, const at::TensorOptions& options,
             const Block* shares_with)
    : job_(job),
      layer_(layer),
      attention_norm_{{Operation::attention_norm, layer},
                      stages.weight(layer + 1, Role::attention_norm),
                      job.model.config.norm_epsilon},
      mlp_norm_{{Operation::mlp_norm, layer},
                stages.weight(layer + 1, Role::mlp_norm),
                job.model.config.norm_epsilon},
      to_qkv_(job, stages, {Operation::qkv, layer}, Role::qkv, Role::qkv_bias),
      attention_out_(job, stages, {Operation::attention_out, layer}, Role::attention_out,
                     Role::attention_out_bias),
      to_gate_up_(job, stages, {Operation::gate_up, layer}, Role::gate_up, Role::gate_up_bias),
      down_(job, stages, {Operation::down, layer}, Role::down, Role::down_bias),
      input_(job, options) {
  const ModelConfig& model = job.model.config;
  if (model.qk_norm) {
    head_norms_ = {
        {{Operation::q_norm, layer}, stages.weight(layer + 1, Role::q_norm), 0, model.heads},
        {{Operation::k_norm, layer}, stages.weight(layer + 1, Role::k_norm), model.heads, model.kv_heads}};
  }
  kept_ = shares_with != nullptr ? shares_with->kept_ : allocate(options);
}

std::shared_ptr<Block::Activations> Block::allocate(const at::TensorOptions& options) const {
  const ModelConfig& model = job_.model.config;
  const auto matrix = [&](int64_t width) { return token_matrix(job_, width, options); };
  Activations kept{.mlp_input = NormInput(job_, options),
                   .qkv = matrix(model.qkv_width()),
                   .gate_up = matrix(2 * model.mlp_width),
                   .low_rank_qkv = matrix(to_qkv_.low_rank_width()),
                   .low_rank_out = matrix(attention_out_.low_rank_width()),
                   .low_rank_gate_up = matrix(to_gate_up_.low_rank_width()),
                   .low_rank_down = matrix(down_.low_rank_width())};
  kept.rotated = model.qk_norm ? matrix((model.heads + model.kv_heads) * model.head_dim) : kept.qkv;
  for (const HeadNorm& norm : head_norms_)
    kept.head_rstd.push_back(token_matrix(job_, norm.heads, options.dtype(at::kFloat)).unsqueeze(2));
  const auto [q, k, v] = split_heads(kept.rotated, kept.qkv);
  kept.attention = {.q = q, .k = k, .v = v};
  return std::make_shared<Activations>(std::move(kept));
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

const Tensor& Block::forward(PassOps ops, const Tensor& stream, const BlockWorkspace& work) {
  run_forward(ops, stream, work, work.branch);
  return kept_->mlp_input.values;
}

void Block::run_forward(PassOps ops, const Tensor& stream, const BlockWorkspace& work, const Tensor& output) {
  Activations& kept = *kept_;
  kept.layer = layer_;
  attention_norm_.forward(ops.watched, stream, input_, work);
  to_qkv_.forward(ops, work.normed, kept.low_rank_qkv, kept.qkv);
  for (size_t i = 0; i < head_norms_.size(); ++i) {
    const HeadNorm& norm = head_norms_[i];
    const auto part = [&](const Tensor& matrix) { return heads_of(matrix, norm.first_head, norm.heads); };
    ops.watched.norm({.site = norm.site,
                      .x = part(kept.qkv),
                      .weight = norm.weight.value,
                      .epsilon = job_.model.config.norm_epsilon,
                      .y = part(kept.rotated),
                      .rstd = kept.head_rstd[i]});
  }
  rotate(ops.watched, kept.rotated, work, /*inverse=*/false);
  kept.attention.site = {Operation::attention, layer_};
  kept.attention.window = job_.window(layer_);
  ops.watched.attention(kept.attention);
  attention_out_.forward(ops, kept.attention.out, kept.low_rank_out, work.branch);

  mlp_norm_.forward(ops.watched, input_.values, kept.mlp_input, work);
  to_gate_up_.forward(ops, work.normed, kept.low_rank_gate_up, kept.gate_up);
  if (!output.defined() && down_.low_rank_width() == 0) return;
  ops.watched.swiglu({{Operation::swiglu, layer_}, kept.gate_up, work.activated});
  down_.forward(ops, work.activated, kept.low_rank_down, output);
}

void Block::backward(PassOps ops, const BlockWorkspace& work) {
  if (kept_->layer != layer_) run_forward({ops.unwatched, ops.unwatched}, {}, work, {});
  mlp_backward(ops, work);
  attention_backward(ops, work);
}

void Block::mlp_backward(PassOps ops, const BlockWorkspace& work) {
  const Activations& kept = *kept_;
  const Site swiglu{Operation::swiglu, layer_};
  if (down_.needs_input()) ops.unwatched.swiglu({swiglu, kept.gate_up, work.activated});
  down_.backward(ops, work.d_stream, work.activated, kept.low_rank_down, work.d_low_rank, work.d_activated);
  ops.watched.swiglu_backward({swiglu, work.d_activated, kept.gate_up});
  if (to_gate_up_.needs_input()) mlp_norm_.forward(ops.unwatched, {}, kept.mlp_input, work);
  to_gate_up_.backward(ops, kept.gate_up, work.normed, kept.low_rank_gate_up, work.d_low_rank, work.d_normed);
  mlp_norm_.backward(ops.watched, kept.mlp_input, work, /*accumulate=*/true);
}

void Block::attention_backward(PassOps ops, const BlockWorkspace& work) {
  Activations& kept = *kept_;
  attention_out_.backward(ops, work.d_stream, kept.attention.out, kept.low_rank_out, work.d_low_rank,
                          work.d_attention);
  const Tensor& d_rotated = head_norms_.empty() ? work.d_qkv : work.d_normed_qk;
  const auto [dq, dk, dv] = split_heads(d_rotated, work.d_qkv);
  ops.watched.attention_backward(kept.attention, {work.d_attention, dq, dk, dv});
  rotate(ops.watched, d_rotated, work, /*inverse=*/true);
  for (size_t i = 0; i < head_norms_.size(); ++i) {
    const HeadNorm& norm = head_norms_[i];
    const auto part = [&](const Tensor& matrix) { return heads_of(matrix, norm.first_head, norm.heads); };
    ops.watched.norm_backward({norm.site, part(d_rotated), part(kept.qkv), norm.weight.value,
                               kept.head_rstd[i], part(work.d_qkv), false, work.grad_of(norm.weight)});
  }
  if (to_qkv_.needs_input()) attention_norm_.forward(ops.unwatched, {}, input_, work);
  to_qkv_.backward(ops, work.d_qkv, work.normed, kept.low_rank_qkv, work.d_low_rank, work.d_normed);
  attention_norm_.backward(ops.watched, input_, work, /*accumulate=*/true);
}

}  // namespace accelbench
