#include "engine/model/block.hpp"

namespace accelbench {

Block::Block(const Job& job, int64_t layer, const Stages& stages, const at::TensorOptions& options,
             at::ScalarType fp8_type, const Block* shares_with)
    : job_(job),
      layer_(layer),
      attention_(job.model.spec.layers[layer].attention),
      attention_norm_{{Operation::attention_norm, layer},
                      stages.weight(layer + 1, Role::attention_norm),
                      job.model.spec.norm_epsilon},
      mlp_norm_{{Operation::mlp_norm, layer},
                stages.weight(layer + 1, Role::mlp_norm),
                job.model.spec.norm_epsilon},
      to_qkv_(job, stages, {Operation::qkv, layer}, Role::qkv, Role::qkv_bias),
      attention_out_(job, stages, {Operation::attention_out, layer}, Role::attention_out,
                     Role::attention_out_bias),
      to_gate_up_(job, stages, {Operation::gate_up, layer}, Role::gate_up, Role::gate_up_bias),
      down_(job, stages, {Operation::down, layer}, Role::down, Role::down_bias),
      input_(job, options) {
  if (attention_.qk_norm) {
    head_norms_ = {{{Operation::q_norm, layer}, stages.weight(layer + 1, Role::q_norm), 0, attention_.heads},
                   {{Operation::k_norm, layer},
                    stages.weight(layer + 1, Role::k_norm),
                    attention_.heads,
                    attention_.kv_heads}};
  }
  kept_ = shares_with != nullptr ? shares_with->kept_ : allocate(options, fp8_type);
}

std::shared_ptr<Block::Activations> Block::allocate(const at::TensorOptions& options,
                                                    at::ScalarType fp8_type) const {
  const auto matrix = [&](int64_t width) { return token_matrix(job_, width, options); };
  Activations kept{.mlp_input = NormInput(job_, options),
                   .qkv = matrix(attention_.qkv_size()),
                   .gate_up = matrix(2 * job_.model.spec.layers[layer_].mlp.intermediate_size),
                   .for_qkv = to_qkv_.allocate(options),
                   .for_out = attention_out_.allocate(options),
                   .for_gate_up = to_gate_up_.allocate(options),
                   .for_down = down_.allocate(options)};
  if (layer_ < job_.layers_keeping_inputs()) {
    to_qkv_.keep_input(kept.for_qkv, fp8_type, /*outlives_forward=*/false);
    attention_out_.keep_input(kept.for_out, fp8_type, /*outlives_forward=*/true);
    to_gate_up_.keep_input(kept.for_gate_up, fp8_type, /*outlives_forward=*/false);
    down_.keep_input(kept.for_down, fp8_type, /*outlives_forward=*/false);
  }
  kept.rotated =
      attention_.qk_norm ? matrix((attention_.heads + attention_.kv_heads) * attention_.head_dim) : kept.qkv;
  for (const HeadNorm& norm : head_norms_)
    kept.head_rstd.push_back(token_matrix(job_, norm.heads, options.dtype(at::kFloat)).unsqueeze(2));
  const auto [q, k, v] = split_heads(kept.rotated, kept.qkv);
  kept.attention = {.q = q, .k = k, .v = v};
  return std::make_shared<Activations>(std::move(kept));
}

Tensor Block::heads_of(const Tensor& matrix, int64_t first, int64_t count) const {
  return matrix.view({matrix.size(0), -1, attention_.head_dim}).narrow(1, first, count);
}

std::array<Tensor, 3> Block::split_heads(const Tensor& queries_and_keys, const Tensor& qkv) const {
  const auto by_sample = [&](const Tensor& heads) {
    return heads.unflatten(0, {job_.batch_size, job_.seq_len});
  };
  return {by_sample(heads_of(queries_and_keys, 0, attention_.heads)),
          by_sample(heads_of(queries_and_keys, attention_.heads, attention_.kv_heads)),
          by_sample(heads_of(qkv, attention_.heads + attention_.kv_heads, attention_.kv_heads))};
}

Rope Block::rotation(const Tensor& queries_and_keys, const BlockWorkspace& work, bool inverse) const {
  return {{Operation::rope, layer_},
          heads_of(queries_and_keys, 0, attention_.heads + attention_.kv_heads),
          work.cos,
          work.sin,
          inverse};
}

const Tensor& Block::forward(PassOps ops, const Tensor& stream, const BlockWorkspace& work) {
  run_forward(ops, stream, work, work.branch);
  return kept_->mlp_input.values;
}

void Block::run_forward(PassOps ops, const Tensor& stream, const BlockWorkspace& work, const Tensor& output) {
  Activations& kept = *kept_;
  kept.layer = layer_;
  const Tensor& attention_input = kept.for_qkv.input_or(work.normed);
  attention_norm_.forward(ops.watched, stream, input_, work, attention_input);
  to_qkv_.forward(ops, attention_input, kept.for_qkv, kept.qkv);
  for (size_t i = 0; i < head_norms_.size(); ++i) {
    const HeadNorm& norm = head_norms_[i];
    const auto part = [&](const Tensor& matrix) { return heads_of(matrix, norm.first_head, norm.heads); };
    ops.watched.norm({.site = norm.site,
                      .x = part(kept.qkv),
                      .weight = norm.weight.value,
                      .epsilon = job_.model.spec.norm_epsilon,
                      .y = part(kept.rotated),
                      .rstd = kept.head_rstd[i]});
  }
  ops.watched.rope(rotation(kept.rotated, work, /*inverse=*/false));
  kept.attention.site = {Operation::attention, layer_};
  kept.attention.window = job_.window(layer_);
  ops.watched.attention(kept.attention);
  attention_out_.forward(ops, kept.attention.out, kept.for_out, work.branch);

  const Tensor& mlp_input = kept.for_gate_up.input_or(work.normed);
  mlp_norm_.forward(ops.watched, input_.values, kept.mlp_input, work, mlp_input);
  to_gate_up_.forward(ops, mlp_input, kept.for_gate_up, kept.gate_up);
  if (!output.defined() && !down_.has_adapters() && !kept.for_down.has_input()) return;
  const Tensor& activated = kept.for_down.input_or(work.activated);
  ops.watched.swiglu({{Operation::swiglu, layer_}, kept.gate_up, activated});
  down_.forward(ops, activated, kept.for_down, output);
}

void Block::backward(PassOps ops, const BlockWorkspace& work, bool overwrite_weight_grads) {
  if (kept_->layer != layer_) run_forward({ops.unwatched, ops.unwatched}, {}, work, {});
  mlp_backward(ops, work, overwrite_weight_grads);
  attention_backward(ops, work, overwrite_weight_grads);
}

void Block::mlp_backward(PassOps ops, const BlockWorkspace& work, bool overwrites) {
  const Activations& kept = *kept_;
  const Site swiglu{Operation::swiglu, layer_};
  if (down_.lacks_input(kept.for_down)) ops.unwatched.swiglu({swiglu, kept.gate_up, work.activated});
  down_.backward(ops, kept.for_down.input_or(work.activated), kept.for_down,
                 {work.d_stream, work.d_activated, work.d_low_rank, overwrites});
  ops.watched.swiglu_backward({swiglu, work.d_activated, kept.gate_up});
  if (to_gate_up_.lacks_input(kept.for_gate_up))
    mlp_norm_.forward(ops.unwatched, {}, kept.mlp_input, work, work.normed);
  to_gate_up_.backward(ops, kept.for_gate_up.input_or(work.normed), kept.for_gate_up,
                       {kept.gate_up, work.d_normed, work.d_low_rank, overwrites});
  mlp_norm_.backward(ops.watched, kept.mlp_input, work, /*accumulate=*/true);
}

void Block::attention_backward(PassOps ops, const BlockWorkspace& work, bool overwrites) {
  Activations& kept = *kept_;
  attention_out_.backward(ops, kept.attention.out, kept.for_out,
                          {work.d_stream, work.d_attention, work.d_low_rank, overwrites});
  const Tensor& d_rotated = head_norms_.empty() ? work.d_qkv : work.d_normed_qk;
  const auto [dq, dk, dv] = split_heads(d_rotated, work.d_qkv);
  AttentionGradients found{work.d_attention, dq, dk, dv};
  ops.watched.attention_backward(kept.attention, found);
  Rope unrotation = rotation(d_rotated, work, /*inverse=*/true);
  if (!found.dq.is_same(dq) || !found.dk.is_same(dk))
    unrotation.sources = {found.dq.flatten(0, 1), found.dk.flatten(0, 1)};
  ops.watched.rope(unrotation);
  for (size_t i = 0; i < head_norms_.size(); ++i) {
    const HeadNorm& norm = head_norms_[i];
    const auto part = [&](const Tensor& matrix) { return heads_of(matrix, norm.first_head, norm.heads); };
    ops.watched.norm_backward({norm.site, part(d_rotated), part(kept.qkv), norm.weight.value,
                               kept.head_rstd[i], part(work.d_qkv), false, work.grad_of(norm.weight)});
  }
  if (to_qkv_.lacks_input(kept.for_qkv))
    attention_norm_.forward(ops.unwatched, {}, input_, work, work.normed);
  to_qkv_.backward(ops, kept.for_qkv.input_or(work.normed), kept.for_qkv,
                   {work.d_qkv, work.d_normed, work.d_low_rank, overwrites});
  attention_norm_.backward(ops.watched, input_, work, /*accumulate=*/true);
}

}  // namespace accelbench
