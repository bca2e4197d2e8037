#include "engine/model/workspace.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>

#include "job/rope_table.hpp"

namespace accelbench {
namespace {

std::vector<std::shared_ptr<RopeAngles>> rope_of_each_layer(const Workspace& work) {
  const Job& job = work.job;
  const std::vector<LayerSpec>& layers = job.model.spec.layers;
  std::vector<std::shared_ptr<RopeAngles>> angles;
  for (const LayerSpec& layer : layers) {
    const AttentionSpec& attention = layer.attention;
    const auto first = std::ranges::find_if(
        layers, [&](const LayerSpec& other) { return other.attention.rope == attention.rope; });
    if (&*first != &layer) {
      angles.push_back(angles[first - layers.begin()]);
      continue;
    }
    RopeTable table = rope_table(attention, job.seq_len);
    const int64_t pairs = attention.rotary_dim() / 2;
    const auto upload = [&](std::vector<float>& values) {
      return at::from_blob(values.data(), {std::ssize(values) / pairs, pairs}, at::kFloat)
          .clone()
          .to(work.options.device());
    };
    const auto room = [&] { return work.matrix(pairs, at::kFloat); };
    angles.push_back(
        std::make_shared<RopeAngles>(RopeAngles{{upload(table.cos), upload(table.sin)}, {room(), room()}}));
  }
  return angles;
}

}  // namespace

Workspace::Workspace(const Job& given_job, Backend& given_backend, const Runtime& runtime,
                     ExpertGemms expert_gemms)
    : job(given_job),
      backend(given_backend),
      options(activation_options(job, runtime)),
      fp8_type(runtime.fp8.values),
      experts{expert_gemms} {
  rope_ = rope_of_each_layer(*this);  // NOLINT(cppcoreguidelines-prefer-member-initializer)
  const int64_t hidden_size = job.model.spec.hidden_size;
  const LayerSpec& typical = job.model.spec.typical_layer();
  const AttentionSpec& attention = typical.attention;
  for (Tensor* buffer : {&sublayer_output, &normed, &d_residual, &d_normed}) *buffer = matrix(hidden_size);
  for (const LayerSpec& layer : job.model.spec.layers) {
    if (!layer.mlp.mixture && !dense.activated.defined())
      dense = {matrix(layer.mlp.intermediate_size), matrix(layer.mlp.intermediate_size)};
  }
  if (typical.mlp.mixture) allocate_for_experts(typical.mlp);
  d_qkv = matrix(attention.qkv_size());
  if (attention.qk_norm) d_normed_qk = matrix(attention.q_size() + attention.kv_size());
  d_attention = matrix(attention.q_size());
  if (!job.lora) return;
  d_low_rank = matrix(job.lora->rank * std::ssize(job.lora->targets) * typical.mlp.active_experts());
  unread_grad = at::zeros({std::max(hidden_size, attention.head_dim)},
                          options.dtype(state_type(job.execution.precision)));
}

void Workspace::allocate_for_experts(const MlpSpec& mlp) {
  const ModelSpec& model = job.model.spec;
  experts.gated = {per_pick({mlp.intermediate_size}), per_pick({mlp.intermediate_size})};
  for (Tensor* buffer : {&experts.inputs, &experts.outputs}) *buffer = per_pick({model.hidden_size});
  experts.row_weight_grads = per_pick({}, at::kFloat);
  experts.logits = matrix(mlp.experts());
  experts.load = at::zeros({model.depth(), 2, mlp.experts()}, options.dtype(at::kFloat));
  if (mlp.mixture->aux_loss_weight > 0)
    experts.probability_grad = at::zeros({mlp.experts()}, options.dtype(at::kFloat));
}

Tensor Workspace::per_token(std::vector<int64_t> sizes, int64_t token_dim,
                            std::optional<at::ScalarType> type) const {
  sizes.insert(sizes.begin() + token_dim, job.micro_batch_tokens());
  return buffers_.emplace_back(Buffer{at::empty(sizes, type ? options.dtype(type) : options), token_dim, 1})
      .values;
}

Tensor Workspace::per_pick(std::vector<int64_t> sizes, std::optional<at::ScalarType> type) const {
  const int64_t top_k = job.model.spec.typical_layer().mlp.active_experts();
  sizes.insert(sizes.begin(), job.micro_batch_tokens() * top_k);
  return buffers_.emplace_back(Buffer{at::empty(sizes, type ? options.dtype(type) : options), 0, top_k})
      .values;
}

void Workspace::begin(const MicroBatch& batch) {
  if (std::exchange(tokens_, batch.ids.size(0)) != batch.ids.size(0)) {
    for (const auto& [buffer, token_dim, rows_per_token] : buffers_) {
      std::vector<int64_t> sizes = buffer.sizes().vec();
      sizes[token_dim] = tokens_ * rows_per_token;
      buffer.resize_(sizes);
    }
  }
  sequences = batch.sequences;
  experts.is_real = batch.is_real;
  gathers_angles_ = batch.positions.defined();
  if (!gathers_angles_) return;
  for (const auto& angles : rope_) {
    if (&angles != &*std::ranges::find(rope_, angles)) continue;
    for (size_t i = 0; i < angles->by_token.size(); ++i)
      backend.call(Embedding{{Operation::rope, kNoLayer, SiteKind::gathering},
                             batch.positions,
                             angles->by_position[i],
                             angles->by_token[i]});
  }
}

void ResidualNorm::forward(SiteKind kind, const Tensor& residual, const NormInput& input,
                           const Tensor& y) const {
  const ModelSpec& model = work.job.model.spec;
  const bool adds = residual.defined();
  work.backend.call(RmsNorm{site.as(kind), adds ? residual : input.values,
                            adds ? work.sublayer_output : Tensor(), weight.value, model.norm_epsilon,
                            adds ? input.values : Tensor(), y, input.rstd, model.norm_offset});
}

void ResidualNorm::backward(const NormInput& input, bool accumulate) const {
  work.backend.call(RmsNormBackward{site, work.d_normed, input.values, weight.value, input.rstd,
                                    work.d_residual, accumulate, work.grad_of(weight),
                                    work.job.model.spec.norm_offset});
}

void OutputNorm::forward(SiteKind kind, const NormInput& input) const {
  ResidualNorm{work, site, weight}.forward(kind, {}, input, work.sublayer_output);
}

const Tensor& OutputNorm::backward(const NormInput& input) const {
  work.backend.call(
      RmsNormBackward{site, work.d_residual, input.values, weight.value, input.rstd, work.sublayer_output,
                      /*accumulate_dx=*/false, work.grad_of(weight), work.job.model.spec.norm_offset});
  return work.sublayer_output;
}

}  // namespace accelbench
