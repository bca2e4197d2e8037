#include "engine/training_step.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/sum.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include "engine/audit/collectives.hpp"

namespace accelbench {
namespace {

/// What clipping multiplies a gradient of this norm by, as in torch.nn.utils.clip_grad_norm_.
Tensor clip_factor(const Tensor& norm, double clip_grad) {
  return (clip_grad > 0 ? ((norm + 1e-6).reciprocal() * clip_grad).clamp_max(1) : at::ones_like(norm))
      .to(at::kFloat);
}

}  // namespace

StepBuffers::StepBuffers(const Job& job, const at::TensorOptions& options)
    : tokens(job, job.grad_accum, options),
      factors(at::empty({3}, options.dtype(at::kFloat))),
      totals(at::zeros({kTotals}, options.dtype(at::kDouble))) {}

TrainingStep::TrainingStep(const Job& given_job, const Runtime& runtime, const Mesh& given_mesh,
                           const SampleRange& samples, Ranks& ranks, Warnings& warnings)
    : job(given_job),
      stack(job, runtime, given_mesh.world->rank(), ranks, warnings, samples),
      mesh(stack.auditor ? audited_mesh(given_mesh, *stack.auditor, ranks) : given_mesh),
      layout(job),
      groups(allocate_parameters(layout, job.execution.precision, mesh.shards->rank(), runtime)),
      units(layout, groups, job.execution, mesh),
      decoder(job, units, stack.outermost(), runtime, stack.expert_gemms),
      buffers(job, at::device(runtime.device)),
      losses(at::empty({job.grad_accum, job.micro_batch_tokens()},
                       at::device(runtime.device).dtype(at::kFloat))),
      squares_of_groups_(at::zeros({std::ssize(groups)}, losses.options())) {
  if (job.model.spec.mixture())
    expert_load = at::zeros(decoder.expert_load().sizes(), losses.options().dtype(at::kDouble));
  if (stack.sketcher) sketches_.emplace(*stack.sketcher, mesh.replicas->rank() == 0);
}

void TrainingStep::sum_over_ranks(int64_t first_total, int64_t end, PhaseClock& clock) const {
  if (job.topology.ranks > 1) clock.wait(mesh.world->all_reduce(buffers.totals.slice(0, first_total, end)));
}

Tensor TrainingStep::targets_per_micro_batch(PhaseClock& clock) const {
  const std::optional<MixtureSpec>& mixture = job.model.spec.mixture();
  if (!mixture || mixture->aux_loss_weight == 0) return {};
  const Tensor count = buffers.tokens.filled_count().view(1);
  if (job.topology.ranks > 1) clock.wait(mesh.world->all_reduce(count));
  return buffers.totals[StepBuffers::kTargets] / count[0];
}

void TrainingStep::queue_gradients(int64_t micro_batches, PhaseClock& clock, const Tensor& load) {
  sum_over_ranks(0, StepBuffers::kLoss, clock);
  const Tensor per_target = buffers.totals[StepBuffers::kTargets].reciprocal().to(at::kFloat);
  Tensor sorted_ids;
  Tensor sorted_from;
  if (!job.lora)
    std::tie(sorted_ids, sorted_from) = buffers.tokens.ids().sort(/*stable=*/true, 1, /*descending=*/false);
  const Tensor even_targets = targets_per_micro_batch(clock);
  losses.zero_();
  for (int64_t i = 0; i < micro_batches; ++i) {
    MicroBatch batch = buffers.tokens.get(i, losses[i]);
    batch.place = {i == 0, i + 1 == micro_batches};
    batch.even_targets = even_targets;
    if (sorted_ids.defined()) {
      batch.sorted_ids = sorted_ids[i].narrow(0, 0, batch.ids.size(0));
      batch.sorted_from = sorted_from[i].narrow(0, 0, batch.ids.size(0));
    }
    decoder.train(batch, per_target, clock);
    if (load.defined()) load.add_(decoder.expert_load());
  }
  units.finish_gradients(clock);
  units.forget_fetched();
}

void TrainingStep::queue(int64_t step, PhaseClock& clock, const StopRequest& is_stop_asked) {
  queue_gradients(job.grad_accum, clock, expert_load);
  clock.enter(Phase::optimiser);
  sum_totals(step, clock, is_stop_asked);
  update_weights(step);
}

void TrainingStep::rehearse_update(
    const ParameterGroup& group, const std::function<void(const std::function<void()>&)>& with_update) const {
  // So long a step shows in any precision, where the first of a warm-up would be 0.
  const Tensor factors = at::tensor({0.9F, 0.05F, 1.5F}).to(losses.device());
  group.grad.copy_(group.master);
  group.first_moment.copy_(group.master).mul_(-0.5);
  group.second_moment.fill_(1e-3);
  with_update([&] {
    stack.outermost().call(AdamW{group.site(), group.grad, group.master, group.first_moment,
                                 group.second_moment, group.fp8.empty() ? group.bf16_copy : Tensor(), factors,
                                 at::full({}, 0.5, losses.options()), job.optimiser.adam});
  });
  group.first_moment.zero_();
  group.second_moment.zero_();
  refresh_copies(group, stack.outermost());
}

void TrainingStep::rehearse(bool still_zero) {
  PhaseClock untimed;
  queue_gradients(std::min<int64_t>(job.grad_accum, 2), untimed);
  // The embedding goes last, so that a kernel which is wrong everywhere is named in the first layer.
  for (size_t i = 1; i <= groups.size(); ++i) {
    const ParameterGroup& group = groups[i % groups.size()];
    if (group.layout.is_frozen) continue;
    stack.outermost().call(SumSquares{group.site(), group.grad, at::empty({}, losses.options())});
    if (still_zero) rehearse_update(group, [](const auto& update) { update(); });
  }
  // The model's own were made before the audit. An index past 32 bits is as in a large model.
  const Tensor seeded = at::empty({100'003}, groups.back().master.options());
  stack.outermost().call(FillWeights{{}, seeded, 7, int64_t{1} << 33, 0.02});
}

Fingerprint TrainingStep::isolated_fingerprint() {
  Isolator& isolator = *stack.isolator;
  WeightSketches sketches(isolator.sketcher, mesh.replicas->rank() == 0);
  PhaseClock untimed;
  isolator.set_on(true);
  queue_gradients(job.grad_accum, untimed);
  isolator.set_on(false);
  for (const ParameterGroup& group : groups) {
    if (group.layout.is_frozen) continue;
    sketches.add_gradient(group);
    rehearse_update(group, [&](const auto& update) { sketches.add_update(group, group.grad, update); });
  }
  return isolator.sketcher.read(*mesh.world);
}

void TrainingStep::sum_totals(int64_t step, PhaseClock& clock, const StopRequest& is_stop_asked) {
  const Tensor& totals = buffers.totals;
  Tensor loss = totals[StepBuffers::kLoss];
  at::sum_out(loss, losses, at::IntArrayRef{0, 1}, /*keepdim=*/false, at::kDouble);
  for (int64_t i = 0; i < std::ssize(groups); ++i) {
    if (groups[i].layout.is_frozen) continue;
    if (sketches_ && step == 0) sketches_->add_gradient(groups[i]);
    stack.outermost().call(SumSquares{groups[i].site(), groups[i].grad, squares_of_groups_[i]});
  }
  Tensor squares = totals[StepBuffers::kGradSquares];
  at::sum_out(squares, squares_of_groups_, at::IntArrayRef{0}, /*keepdim=*/false, at::kDouble);
  if (job.topology.replicas() > 1) squares.div_(static_cast<double>(job.topology.replicas()));
  if (job.topology.ranks > 1) totals[StepBuffers::kStopsAsked].fill_(is_stop_asked() ? 1 : 0);
  sum_over_ranks(StepBuffers::kLoss, StepBuffers::kTotals, clock);
}

void TrainingStep::update_weights(int64_t step) {
  const Tensor clip = clip_factor(buffers.totals[StepBuffers::kGradSquares].sqrt(), job.optimiser.clip_grad);
  // With a warm-up, the first update has rate 0.
  const bool is_sketched = sketches_ && step == (job.optimiser.lr_warmup > 0 ? 1 : 0);
  for (const ParameterGroup& group : groups) {
    if (group.layout.is_frozen) continue;
    const auto update = [&] {
      stack.outermost().call(AdamW{group.site(), group.master, group.grad, group.first_moment,
                                   group.second_moment, group.fp8.empty() ? group.bf16_copy : Tensor(),
                                   buffers.factors, clip, job.optimiser.adam});
    };
    is_sketched ? sketches_->add_update(group, group.master, update) : update();
    if (!group.fp8.empty()) refresh_copies(group, stack.outermost());
  }
  if (is_sketched) sketches_.reset();
}

}  // namespace accelbench
