#include "engine/model/decoder.hpp"

#include <ATen/ops/empty.h>

#include "engine/ops/fp8_ops.hpp"

namespace accelbench {

Decoder::Decoder(const Job& job, Stages& stages, PassOps ops, const Runtime& runtime)
    : stages_(stages),
      ops_(ops),
      head_stage_(stages.count() - 1),
      options_(at::device(runtime.device).dtype(compute_type(job.execution.precision))),
      padding_id_(job.model.spec.pad_token.value_or(-1)),
      embedding_(stages.weight(0, Role::embedding)),
      head_(stages.weight(head_stage_, job.model.spec.tied_embeddings ? Role::embedding : Role::head)),
      work_(job, options_),
      final_norm_{
          {Operation::final_norm}, stages.weight(head_stage_, Role::final_norm), job.model.spec.norm_epsilon},
      final_input_(job, options_),
      logits_(at::empty({logit_chunk_tokens(job, runtime.has_gpu_kernels()), job.model.spec.vocab_size},
                        options_)) {
  blocks_.reserve(job.model.spec.depth());
  for (int64_t layer = 0; layer < job.model.spec.depth(); ++layer) {
    const bool shares = layer > 0 && layer < job.recomputed_layers();
    blocks_.emplace_back(job, layer, stages, options_, fp8_value_type(runtime.has_fnuz_fp8),
                         shares ? &blocks_.front() : nullptr);
  }
}

void Decoder::forward(const MicroBatch& batch, PhaseClock& clock) {
  clock.enter(Phase::forward);
  stages_.fetch(0, 1, clock);
  ops_.watched.embedding({batch.ids, embedding_.value, blocks_.front().input()});
  Tensor stream;
  for (size_t stage = 1; stage < head_stage_; ++stage) {
    stages_.fetch(stage, stage + 1, clock);
    stream = blocks_[stage - 1].forward(ops_, stream, work_);
  }
  stages_.fetch(head_stage_, std::nullopt, clock);
  final_norm_.forward(ops_.watched, stream, final_input_, work_, work_.normed);
}

void Decoder::score(const MicroBatch& batch, const Tensor& grad_scale, bool overwrite_head_grad,
                    PhaseClock& clock) {
  const int64_t tokens = work_.normed.size(0);
  for (int64_t first = 0; first < tokens; first += logits_.size(0)) {
    const int64_t count = std::min(logits_.size(0), tokens - first);
    const auto chunk = [&](const Tensor& by_token) { return by_token.narrow(0, first, count); };
    const Tensor logits = logits_.narrow(0, 0, count);
    clock.enter(Phase::forward);
    ops_.watched.linear({{Operation::head}, chunk(work_.normed), head_.value, {}, logits});
    ops_.watched.cross_entropy({logits, chunk(batch.targets), grad_scale, chunk(batch.losses)});
    if (!grad_scale.defined()) continue;
    clock.enter(Phase::backward);
    ops_.watched.linear_backward({{Operation::head},
                                  logits,
                                  chunk(work_.normed),
                                  head_.value,
                                  chunk(work_.d_normed),
                                  head_.grad,
                                  {},
                                  /*accumulate_dx=*/false,
                                  overwrite_head_grad && first == 0});
  }
}

void Decoder::evaluate(const MicroBatch& batch) {
  PhaseClock untimed;
  forward(batch, untimed);
  score(batch, {}, /*overwrite_head_grad=*/false, untimed);
}

void Decoder::train(const MicroBatch& batch, const Tensor& grad_scale, PhaseClock& clock) {
  forward(batch, clock);
  score(batch, grad_scale, stages_.open_gradients(head_stage_, batch.place, clock), clock);
  final_norm_.backward(ops_.watched, final_input_, work_, /*accumulate=*/false);
  stages_.close_gradients(head_stage_, batch.place);

  for (size_t stage = head_stage_ - 1; stage > 0; --stage) {
    // The embedding's backward pass reads no weights, so only another micro-batch needs them.
    stages_.fetch(stage, stage > 1 || !batch.place.is_last ? std::optional(stage - 1) : std::nullopt, clock);
    blocks_[stage - 1].backward(ops_, work_, stages_.open_gradients(stage, batch.place, clock));
    stages_.close_gradients(stage, batch.place);
  }

  if (!embedding_.grad.defined()) return;
  stages_.open_gradients(0, batch.place, clock);
  ops_.watched.embedding_backward(
      {batch.sorted_ids, batch.positions, work_.d_stream, padding_id_, embedding_.grad});
  stages_.close_gradients(0, batch.place);
}

}  // namespace accelbench
