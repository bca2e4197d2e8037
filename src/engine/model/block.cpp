#include "engine/model/block.hpp"

namespace accelbench {

Block::Block(const Workspace& work, const FsdpUnits& units, int64_t layer, const Block* shares_with)
    : work_(work),
      backend_(work.backend),
      layer_(layer),
      spec_(work.job.model.spec.layers[layer]),
      attention_norm_{
          work, {Operation::attention_norm, layer}, units.weight(layer + 1, Role::attention_norm)},
      mlp_norm_{work, {Operation::mlp_norm, layer}, units.weight(layer + 1, Role::mlp_norm)},
      attention_out_norm_{
          work, {Operation::attention_out_norm, layer}, units.weight(layer + 1, Role::attention_out_norm)},
      mlp_out_norm_{work, {Operation::mlp_out_norm, layer}, units.weight(layer + 1, Role::mlp_out_norm)},
      to_qkv_(work, units, layer, Role::qkv, Role::qkv_bias),
      attention_out_(work, units, layer, Role::attention_out, Role::attention_out_bias),
      mlp_(work, units, layer),
      input_(work) {
  if (const AttentionSpec& attention = spec_.attention; attention.qk_norm) {
    head_norms_ = {{{Operation::q_norm, layer}, units.weight(layer + 1, Role::q_norm), 0, attention.heads},
                   {{Operation::k_norm, layer},
                    units.weight(layer + 1, Role::k_norm),
                    attention.heads,
                    attention.kv_heads}};
  }
  kept_ = shares_with != nullptr ? shares_with->kept_ : allocate();
}

std::shared_ptr<Block::Activations> Block::allocate() const {
  const AttentionSpec& attention = spec_.attention;
  const bool keeps_inputs = layer_ < work_.job.layers_keeping_inputs();
  Activations kept{.mlp_input = NormInput(work_),
                   .qkv = work_.matrix(attention.qkv_size()),
                   .for_qkv = to_qkv_.allocate(),
                   .for_out = attention_out_.allocate(),
                   .mlp = mlp_.allocate(keeps_inputs)};
  if (keeps_inputs) {
    to_qkv_.keep_input(kept.for_qkv, /*outlives_forward=*/false);
    attention_out_.keep_input(kept.for_out, /*outlives_forward=*/true);
  }
  if (spec_.norms_outputs) {
    kept.attention_output.emplace(work_);
    kept.mlp_output.emplace(work_);
  }
  kept.rotated = attention.qk_norm ? work_.matrix(attention.q_size() + attention.kv_size()) : kept.qkv;
  for (const HeadNorm& norm : head_norms_)
    kept.head_rstd.push_back(work_.per_token({norm.heads, 1}, 0, at::kFloat));
  return std::make_shared<Activations>(std::move(kept));
}

Tensor Block::heads_of(const Tensor& matrix, int64_t first, int64_t count) const {
  return matrix.view({matrix.size(0), -1, spec_.attention.head_dim}).narrow(1, first, count);
}

std::array<Tensor, 3> Block::split_heads(const Tensor& queries_and_keys, const Tensor& qkv) const {
  const AttentionSpec& attention = spec_.attention;
  const int64_t length = work_.sequences.starts.empty() ? work_.job.seq_len : qkv.size(0);
  const auto by_sample = [&](const Tensor& heads) { return heads.unflatten(0, {-1, length}); };
  return {by_sample(heads_of(queries_and_keys, 0, attention.heads)),
          by_sample(heads_of(queries_and_keys, attention.heads, attention.kv_heads)),
          by_sample(heads_of(qkv, attention.heads + attention.kv_heads, attention.kv_heads))};
}

Rope Block::rotation(SiteKind kind, const Tensor& queries_and_keys, bool inverse) const {
  const Tensor heads = heads_of(queries_and_keys, 0, spec_.attention.heads + spec_.attention.kv_heads);
  const auto& [cos, sin] = work_.angles(layer_);
  return {{Operation::rope, layer_, kind}, heads, cos, sin, inverse};
}

const Tensor& Block::forward(const Tensor& residual) {
  attention_forward(SiteKind::primary, residual);
  mlp_forward(SiteKind::primary);
  return kept_->mlp_input.values;
}

void Block::backward(bool overwrite_weight_grads) {
  if (kept_->layer != layer_) {
    attention_forward(SiteKind::recomputed, {});
    mlp_forward(SiteKind::recomputed);
  }
  mlp_backward(overwrite_weight_grads);
  attention_backward(overwrite_weight_grads);
}

void Block::attention_forward(SiteKind kind, const Tensor& residual) {
  Activations& kept = *kept_;
  kept.layer = layer_;
  const Tensor& normed = kept.for_qkv.input_or(work_.normed);
  attention_norm_.forward(kind, residual, input_, normed);
  to_qkv_.forward(kind, normed, kept.for_qkv, kept.qkv);
  for (size_t i = 0; i < head_norms_.size(); ++i) {
    const HeadNorm& norm = head_norms_[i];
    backend_.call(RmsNorm{.site = norm.site.as(kind),
                          .x = heads_of(kept.qkv, norm),
                          .weight = norm.weight.value,
                          .epsilon = work_.job.model.spec.norm_epsilon,
                          .y = heads_of(kept.rotated, norm),
                          .rstd = kept.head_rstd[i],
                          .weight_offset = work_.job.model.spec.norm_offset});
  }
  backend_.call(rotation(kind, kept.rotated, /*inverse=*/false));
  const auto [q, k, v] = split_heads(kept.rotated, kept.qkv);
  // The last results are moved, so that the backend can free them before it makes the next.
  kept.attention = backend_.call(Attention{{Operation::attention, layer_, kind},
                                           q,
                                           k,
                                           v,
                                           work_.job.window(layer_),
                                           std::move(kept.attention.out),
                                           std::move(kept.attention.kept),
                                           work_.sequences});
  const std::optional<NormInput>& output = kept.attention_output;
  attention_out_.forward(kind, kept.attention.out, kept.for_out,
                         output ? output->values : work_.sublayer_output);
  if (output) attention_out_norm_.forward(kind, *output);
}

void Block::mlp_forward(SiteKind kind) {
  Activations& kept = *kept_;
  mlp_norm_.forward(kind, input_.values, kept.mlp_input, kept.mlp.input_or(work_.normed));
  if (!kept.mlp_output)
    return mlp_.forward(kind, kept.mlp, kind == SiteKind::primary ? work_.sublayer_output : Tensor());
  mlp_.forward(kind, kept.mlp, kept.mlp_output->values);
  mlp_out_norm_.forward(kind, *kept.mlp_output);
}

void Block::mlp_backward(bool overwrites) {
  const Activations& kept = *kept_;
  if (mlp_.lacks_input(kept.mlp)) mlp_norm_.forward(SiteKind::recomputed, {}, kept.mlp_input, work_.normed);
  mlp_.backward(kept.mlp, kept.mlp_output ? mlp_out_norm_.backward(*kept.mlp_output) : work_.d_residual,
                overwrites);
  mlp_norm_.backward(kept.mlp_input, /*accumulate=*/true);
}

void Block::attention_backward(bool overwrites) {
  Activations& kept = *kept_;
  const Tensor& d_output =
      kept.attention_output ? attention_out_norm_.backward(*kept.attention_output) : work_.d_residual;
  attention_out_.backward(kept.attention.out, kept.for_out, d_output, work_.d_attention, overwrites);
  const Tensor& d_rotated = head_norms_.empty() ? work_.d_qkv : work_.d_normed_qk;
  const auto [dq, dk, dv] = split_heads(d_rotated, work_.d_qkv);
  kept.attention.site.kind = SiteKind::primary;
  const AttentionBackward done =
      backend_.call(AttentionBackward{std::move(kept.attention), work_.d_attention, dq, dk, dv});
  kept.attention = done;
  Rope unrotation = rotation(SiteKind::primary, d_rotated, /*inverse=*/true);
  if (!done.dq.is_same(dq) || !done.dk.is_same(dk))
    unrotation.sources = {done.dq.flatten(0, 1), done.dk.flatten(0, 1)};
  backend_.call(std::move(unrotation));
  for (size_t i = 0; i < head_norms_.size(); ++i) {
    const HeadNorm& norm = head_norms_[i];
    backend_.call(RmsNormBackward{norm.site, heads_of(d_rotated, norm), heads_of(kept.qkv, norm),
                                  norm.weight.value, kept.head_rstd[i], heads_of(work_.d_qkv, norm), false,
                                  work_.grad_of(norm.weight), work_.job.model.spec.norm_offset});
  }
  if (to_qkv_.lacks_input(kept.for_qkv))
    attention_norm_.forward(SiteKind::recomputed, {}, input_, work_.normed);
  to_qkv_.backward(kept.for_qkv.input_or(work_.normed), kept.for_qkv, work_.d_qkv, work_.d_normed,
                   overwrites);
  attention_norm_.backward(input_, /*accumulate=*/true);
}

}  // namespace accelbench
