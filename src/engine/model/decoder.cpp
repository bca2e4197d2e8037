#include "engine/model/decoder.hpp"

#include <ATen/ops/empty.h>

namespace accelbench {

Decoder::Decoder(const Job& job, const std::vector<ParameterGroup>& groups, at::Device device)
    : options_(at::device(device).dtype(compute_type(job.execution.precision))),
      padding_id_(job.model.config.pad_token.value_or(-1)),
      embedding_(groups.front().weight(Role::embedding)),
      head_(job.model.config.tied_embeddings ? embedding_ : groups.back().weight(Role::head)),
      work_(job, options_),
      final_norm_(job, {Operation::final_norm}, groups.back().weight(Role::final_norm), options_),
      logits_(at::empty({logit_chunk_tokens(job), job.model.config.vocab}, options_)) {
  for (int64_t layer = 0; layer < job.model.config.layers; ++layer)
    blocks_.emplace_back(job, layer, groups[layer + 1], options_);
}

void Decoder::forward(Ops& ops, const MicroBatch& batch, const Tensor& grad_scale, const PhaseMarker& mark) {
  ops.embedding({batch.ids, embedding_.value, blocks_.front().input()});
  Tensor stream;
  for (Block& block : blocks_) stream = block.forward(ops, stream, work_);
  const Tensor& hidden = final_norm_.forward(ops, stream, work_.branch);

  for (int64_t first = 0; first < hidden.size(0); first += logits_.size(0)) {
    const int64_t count = std::min(logits_.size(0), hidden.size(0) - first);
    const auto chunk = [&](const Tensor& by_token) { return by_token.narrow(0, first, count); };
    const Tensor logits = logits_.narrow(0, 0, count);
    ops.linear({{Operation::head}, chunk(hidden), head_.value, {}, logits});
    ops.cross_entropy({logits, chunk(batch.targets), grad_scale, chunk(batch.losses)});
    if (!grad_scale.defined()) continue;
    mark(Phase::forward);
    ops.linear_backward(
        {{Operation::head}, logits, chunk(hidden), head_.value, chunk(work_.d_normed), head_.grad, {}});
    mark(Phase::backward);
  }
}

void Decoder::evaluate(Ops& ops, const MicroBatch& batch) { forward(ops, batch, {}, {}); }

void Decoder::train(Ops& ops, const MicroBatch& batch, const Tensor& grad_scale, const PhaseMarker& mark) {
  forward(ops, batch, grad_scale, mark);
  final_norm_.backward(ops, work_.d_normed, work_.d_stream, /*accumulate=*/false);
  for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) block->backward(ops, work_);
  ops.embedding_backward({batch.ids, work_.d_stream, padding_id_, embedding_.grad});
  mark(Phase::backward);
}

}  // namespace accelbench
