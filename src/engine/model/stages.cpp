#include "engine/model/stages.hpp"

#include <ATen/ops/zeros.h>

#include <utility>

namespace accelbench {
namespace {

void wait_for_all(std::vector<Pending>& operations, PhaseClock& clock) {
  for (const Pending& pending : std::exchange(operations, {})) clock.wait(pending);
}

}  // namespace

Stages::Stages(const JobLayout& layout, const std::vector<ParameterGroup>& groups, const Execution& execution,
               Mesh mesh)
    : mesh_(std::move(mesh)) {
  const at::TensorOptions options = groups.front().master.options();
  std::vector<Weight> buffers;
  for (const JobLayout::SlotElements& elements : layout.slot_elements()) {
    buffers.push_back(
        {at::zeros({elements.values}, options.dtype(compute_type(execution.precision))),
         at::zeros({elements.gradients},
                   options.dtype(execution.scattered_bytes() == 4 ? at::kFloat : at::kBFloat16))});
  }
  for (size_t stage = 0; stage < layout.stages.size(); ++stage) {
    Weight rest = buffers[stage % JobLayout::kSlots];
    std::vector<Binding>& bindings = stages_.emplace_back();
    for (const size_t index : layout.stages[stage]) {
      const ParameterGroup& group = groups[index];
      Binding& binding =
          bindings.emplace_back(Binding{&group, group.bf16_copy.defined() ? group.bf16_copy : group.master,
                                        group.grad, index != 0 || stage == 0});
      if (!is_sharded()) continue;
      const auto take = [&](Tensor& from) {
        return std::exchange(from, from.slice(0, layout.padded_elements(index)))
            .narrow(0, 0, layout.padded_elements(index));
      };
      binding.values = take(rest.value);
      if (group.grad.defined()) binding.grads = take(rest.grad);
    }
  }
}

std::vector<Weight> Stages::weights(size_t stage, Role role, Part part) const {
  std::vector<Weight> found;
  for (const Binding& binding : stages_[stage]) {
    for (const TensorSpec& tensor : fused_tensors(binding.group->layout)) {
      if (tensor.role != role || tensor.part != part) continue;
      const auto view = [&](const Tensor& flat) {
        return flat.defined() ? flat.narrow(0, tensor.offset, tensor.elements()).view(tensor.shape)
                              : Tensor();
      };
      found.push_back({view(binding.values), view(binding.grads), tensor.first_output});
    }
  }
  return found;
}

Weight Stages::weight(size_t stage, Role role, Part part) const {
  const std::vector<Weight> found = weights(stage, role, part);
  return found.empty() ? Weight() : found.front();
}

void Stages::start_gather(size_t stage, PhaseClock& clock) {
  Slot& slot = slot_of(stage);
  if (std::exchange(slot.stage, stage) == stage) return;
  wait_for_all(slot.gathers, clock);
  for (const Binding& binding : stages_[stage]) {
    mesh_.shards->share(binding.values, mesh_.shards->rank()).copy_(binding.group->master);
    slot.gathers.push_back(mesh_.shards->all_gather(binding.values));
  }
}

void Stages::fetch(size_t stage, std::optional<size_t> next, PhaseClock& clock) {
  if (!is_sharded()) return;
  start_gather(stage, clock);
  if (next) start_gather(*next, clock);
  wait_for_all(slot_of(stage).gathers, clock);
}

void Stages::forget_fetched() {
  for (Slot& slot : slots_) slot.stage.reset();
}

void Stages::sum_replicas(const ParameterGroup& group) {
  if (mesh_.replicas->size() > 1) replica_sums_.push_back(mesh_.replicas->all_reduce(group.grad));
}

void Stages::collect_reductions(Slot& slot, PhaseClock& clock) {
  for (const Reduction& reduction : std::exchange(slot.reductions, {})) {
    clock.wait(reduction.pending);
    const ParameterGroup& group = *reduction.binding->group;
    group.grad.add_(mesh_.shards->share(reduction.binding->grads, mesh_.shards->rank()));
    if (reduction.completes_shard) sum_replicas(group);
  }
}

void Stages::open_gradients(size_t stage, PhaseClock& clock) {
  if (!is_sharded()) return;
  collect_reductions(slot_of(stage), clock);
  for (const Binding& binding : stages_[stage]) {
    if (binding.grads.defined()) binding.grads.zero_();
  }
}

void Stages::close_gradients(size_t stage, bool is_last_batch) {
  for (const Binding& binding : stages_[stage]) {
    if (!binding.grads.defined()) continue;
    const bool completes = is_last_batch && binding.is_last_use;
    if (is_sharded()) {
      slot_of(stage).reductions.push_back({&binding, mesh_.shards->reduce_scatter(binding.grads), completes});
    } else if (completes) {
      sum_replicas(*binding.group);
    }
  }
}

void Stages::finish_gradients(PhaseClock& clock) {
  // A backward pass ends with stages 1 and 0.
  collect_reductions(slot_of(1), clock);
  collect_reductions(slot_of(0), clock);
  wait_for_all(replica_sums_, clock);
}

}  // namespace accelbench
