#include "engine/training_step.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include "bench/stop_signal.hpp"
#include "engine/model/optimiser.hpp"

namespace accelbench {

StepBuffers::StepBuffers(const Job& job, const at::TensorOptions& options)
    : tokens(at::empty({2, job.grad_accum, job.micro_batch_tokens()}, options.dtype(at::kLong))),
      factors(at::empty({3}, options.dtype(at::kFloat))),
      totals(at::zeros({kTotals}, options.dtype(at::kDouble))) {}

TrainingStep::TrainingStep(const Job& given_job, const Runtime& runtime, const Mesh& given_mesh,
                           Warnings& warnings)
    : job(given_job),
      mesh(given_mesh),
      stack(job, runtime, warnings, mesh.world->rank()),
      layout(job),
      groups(allocate_parameters(layout, job.execution.precision, mesh.shards->rank(), runtime.device)),
      stages(layout, groups, job.execution, mesh),
      decoder(job, stages, {stack.ops(), stack.unwatched()}, runtime.device),
      buffers(job, at::device(runtime.device)),
      losses(at::empty({job.grad_accum, job.micro_batch_tokens()},
                       at::device(runtime.device).dtype(at::kFloat))) {
  if (stack.sketcher() != nullptr) sketches_.emplace(*stack.sketcher(), mesh.replicas->rank() == 0);
}

void TrainingStep::sum_over_ranks(int64_t first_total, int64_t end, PhaseClock& clock) const {
  if (job.ranks > 1) clock.wait(mesh.world->all_reduce(buffers.totals.slice(0, first_total, end)));
}

void TrainingStep::queue(int64_t step, PhaseClock& clock) {
  sum_over_ranks(0, StepBuffers::kLoss, clock);
  const Tensor per_target = buffers.totals[StepBuffers::kTargets].reciprocal().to(at::kFloat);
  for (int64_t i = 0; i < job.grad_accum; ++i)
    decoder.train({buffers.tokens[0][i], buffers.tokens[1][i], losses[i], i + 1 == job.grad_accum},
                  per_target, clock);
  stages.finish_gradients(clock);
  clock.enter(Phase::optimiser);
  update(step, clock);
  stages.forget_fetched();
}

void TrainingStep::update(int64_t step, PhaseClock& clock) {
  for (const ParameterGroup& group : groups) {
    if (sketches_ && step == 0 && !group.layout.is_frozen) sketches_->add_gradient(group);
  }
  const Tensor& totals = buffers.totals;
  totals[StepBuffers::kLoss].copy_(losses.sum(at::kDouble));
  totals[StepBuffers::kGradSquares].copy_(gradient_squares(stack.ops(), groups) /
                                          static_cast<double>(job.replicas()));
  if (job.ranks > 1) totals[StepBuffers::kStopsAsked].fill_(stop_signal() != 0 ? 1 : 0);
  sum_over_ranks(StepBuffers::kLoss, StepBuffers::kTotals, clock);

  // With a warm-up, the first update has rate 0.
  const bool is_sketched = sketches_ && step == (job.optimiser.lr_warmup > 0 ? 1 : 0);
  apply_update(stack.ops(), groups, buffers.factors,
               clip_factor(totals[StepBuffers::kGradSquares].sqrt(), job.optimiser.clip_grad),
               is_sketched ? &*sketches_ : nullptr);
  if (is_sketched) sketches_.reset();
}

}  // namespace accelbench
