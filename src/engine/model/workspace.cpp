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
    const auto first = std::ranges::find_if(layers, [&](const LayerSpec& other) {
      return other.attention.rope == attention.rope && other.attention.head_dim == attention.head_dim;
    });
    if (&*first != &layer) {
      angles.push_back(angles[first - layers.begin()]);
      continue;
    }
    RopeTable table = rope_table(attention.rope, attention.head_dim, job.seq_len);
    const auto upload = [&](std::vector<float>& values) {
      return at::from_blob(values.data(), {job.seq_len, attention.head_dim / 2}, at::kFloat)
          .clone()
          .to(work.options.device());
    };
    const auto room = [&] { return work.matrix(attention.head_dim / 2, at::kFloat); };
    angles.push_back(
        std::make_shared<RopeAngles>(RopeAngles{{upload(table.cos), upload(table.sin)}, {room(), room()}}));
  }
  return angles;
}

}  // namespace

Workspace::Workspace(const Job& given_job, Backend& given_backend, const Runtime& runtime)
    : job(given_job),
      backend(given_backend),
      options(activation_options(job, runtime)),
      fp8_type(runtime.fp8.values) {
  rope_ = rope_of_each_layer(*this);  // NOLINT(cppcoreguidelines-prefer-member-initializer)
  const int64_t hidden_size = job.model.spec.hidden_size;
  const auto& [attention, mlp] = job.model.spec.typical_layer();
  for (Tensor* buffer : {&sublayer_output, &normed, &d_residual, &d_normed}) *buffer = matrix(hidden_size);
  for (Tensor* buffer : {&activated, &d_activated}) *buffer = matrix(mlp.intermediate_size);
  d_qkv = matrix(attention.qkv_size());
  if (attention.qk_norm) d_normed_qk = matrix(attention.q_size() + attention.kv_size());
  d_attention = matrix(attention.q_size());
  if (!job.lora) return;
  d_low_rank = matrix(job.lora->rank * std::ssize(job.lora->targets));
  unread_grad = at::zeros({std::max(hidden_size, attention.head_dim)},
                          options.dtype(state_type(job.execution.precision)));
}

Tensor Workspace::per_token(std::vector<int64_t> sizes, int64_t token_dim,
                            std::optional<at::ScalarType> type) const {
  sizes.insert(sizes.begin() + token_dim, job.micro_batch_tokens());
  return buffers_.emplace_back(at::empty(sizes, type ? options.dtype(type) : options), token_dim).first;
}

void Workspace::begin(const MicroBatch& batch) {
  if (std::exchange(tokens_, batch.ids.size(0)) != batch.ids.size(0)) {
    for (const auto& [buffer, token_dim] : buffers_) {
      std::vector<int64_t> sizes = buffer.sizes().vec();
      sizes[token_dim] = tokens_;
      buffer.resize_(sizes);
    }
  }
  sequences = batch.sequences;
  if (sequences.starts.empty()) return;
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
  const double epsilon = work.job.model.spec.norm_epsilon;
  if (residual.defined()) {
    work.backend.call(RmsNorm{site.as(kind), residual, work.sublayer_output, weight.value, epsilon,
                              input.values, y, input.rstd});
  } else {
    work.backend.call(RmsNorm{site.as(kind), input.values, {}, weight.value, epsilon, {}, y, input.rstd});
  }
}

void ResidualNorm::backward(const NormInput& input, bool accumulate) const {
  work.backend.call(RmsNormBackward{site, work.d_normed, input.values, weight.value, input.rstd,
                                    work.d_residual, accumulate, work.grad_of(weight)});
}

}  // namespace accelbench
