#include "engine/model/decoder.hpp"

#include <ATen/ops/empty.h>

#include <cmath>

namespace accelbench {

Decoder::Decoder(const Job& job, FsdpUnits& units, Backend& backend, const Runtime& runtime,
                 ExpertGemms expert_gemms)
    : units_(units),
      head_unit_(units.count() - 1),
      embedding_(units.weight(0, Role::embedding)),
      head_(units.weight(head_unit_, job.model.spec.tied_embeddings ? Role::embedding : Role::head)),
      work_(job, backend, runtime, expert_gemms),
      final_norm_{work_, {Operation::final_norm}, units.weight(head_unit_, Role::final_norm)},
      final_input_(work_),
      logits_(at::empty({logit_chunk_tokens(job, runtime.has_gpu_kernels()), job.model.spec.vocab_size},
                        work_.options)) {
  blocks_.reserve(job.model.spec.depth());
  std::map<bool, const Block*> first_of_kind;
  for (int64_t layer = 0; layer < job.model.spec.depth(); ++layer) {
    const Block*& first = first_of_kind[job.model.spec.layers[layer].mlp.mixture.has_value()];
    blocks_.emplace_back(work_, units, layer, layer < job.recomputed_layers() ? first : nullptr);
    if (first == nullptr) first = &blocks_.back();
  }
}

void Decoder::scale_embeddings(Direction direction, const Tensor& x) {
  const Job& job = work_.job;
  if (!job.model.spec.scales_embeddings) return;
  // Transformers rounds it to the weights' type.
  const auto factor = static_cast<float>(std::sqrt(static_cast<double>(job.model.spec.hidden_size)));
  work_.backend.call(
      Scale{OpSite{Operation::embedding}.in(direction), x,
            state_bytes(job.execution.precision) == 2 ? static_cast<float>(at::BFloat16(factor)) : factor});
}

void Decoder::forward(const MicroBatch& batch, PhaseClock& clock) {
  clock.enter(Phase::forward);
  work_.begin(batch);
  units_.fetch(0, 1, clock);
  work_.backend.call(Embedding{{Operation::embedding}, batch.ids, embedding_.value, blocks_.front().input()});
  scale_embeddings(Direction::forward, blocks_.front().input());
  Tensor residual;
  for (size_t unit = 1; unit < head_unit_; ++unit) {
    units_.fetch(unit, unit + 1, clock);
    residual = blocks_[unit - 1].forward(residual);
  }
  units_.fetch(head_unit_, std::nullopt, clock);
  final_norm_.forward(SiteKind::primary, residual, final_input_, work_.normed);
}

void Decoder::score(const MicroBatch& batch, const Tensor& grad_scale, bool overwrite_head_grad,
                    PhaseClock& clock) {
  const int64_t tokens = batch.targets.size(0);
  const bool picks = batch.scored_tokens.defined();
  const OpSite gathering{Operation::head, kNoLayer, SiteKind::gathering};
  // The picked rows go to buffers that are free between the two passes.
  const Tensor& x = picks ? work_.sublayer_output : work_.normed;
  const Tensor& dx = picks ? work_.d_residual : work_.d_normed;
  if (picks)
    work_.backend.call(Embedding{gathering, batch.scored_tokens, work_.normed, x.narrow(0, 0, tokens)});
  for (int64_t first = 0; first < tokens; first += logits_.size(0)) {
    const int64_t count = std::min(logits_.size(0), tokens - first);
    const auto chunk = [&](const Tensor& by_token) { return by_token.narrow(0, first, count); };
    const Tensor logits = logits_.narrow(0, 0, count);
    clock.enter(Phase::forward);
    work_.backend.call(Linear{{Operation::head}, chunk(x), head_.value, {}, logits});
    work_.backend.call(
        CrossEntropy{{Operation::loss}, logits, chunk(batch.targets), grad_scale, chunk(batch.losses)});
    if (!grad_scale.defined()) continue;
    clock.enter(Phase::backward);
    work_.backend.call(LinearBackward{.site = {Operation::head},
                                      .dy = logits,
                                      .x = chunk(x),
                                      .weight = head_.value,
                                      .dx = chunk(dx),
                                      .weight_grad = head_.grad,
                                      .overwrite_weight_grad = overwrite_head_grad && first == 0});
  }
  if (!picks || !grad_scale.defined()) return;
  dx[tokens].zero_();
  work_.backend.call(Embedding{gathering, batch.logit_rows, dx.narrow(0, 0, tokens + 1), work_.d_normed});
}

void Decoder::evaluate(const MicroBatch& batch) {
  PhaseClock untimed;
  forward(batch, untimed);
  score(batch, {}, /*overwrite_head_grad=*/false, untimed);
}

void Decoder::train(const MicroBatch& batch, const Tensor& grad_scale, PhaseClock& clock) {
  forward(batch, clock);
  score(batch, grad_scale, units_.open_gradients(head_unit_, batch.place, clock), clock);
  add_auxiliary_loss(work_, batch, grad_scale);
  final_norm_.backward(final_input_, /*accumulate=*/false);
  units_.close_gradients(head_unit_, batch.place);

  for (size_t unit = head_unit_ - 1; unit > 0; --unit) {
    // The embedding's backward pass reads no weights, so only another micro-batch needs them.
    units_.fetch(unit, unit > 1 || !batch.place.is_last ? std::optional(unit - 1) : std::nullopt, clock);
    blocks_[unit - 1].backward(units_.open_gradients(unit, batch.place, clock));
    units_.close_gradients(unit, batch.place);
  }

  if (!embedding_.grad.defined()) return;
  units_.open_gradients(0, batch.place, clock);
  scale_embeddings(Direction::backward, work_.d_residual);
  const OpSite site{Operation::embedding};
  work_.backend.call(EmbeddingBackward{site, batch.sorted_ids, batch.sorted_from, work_.d_residual,
                                       work_.job.model.spec.pad_token.value_or(-1), embedding_.grad});
  units_.close_gradients(0, batch.place);
}

}  // namespace accelbench
