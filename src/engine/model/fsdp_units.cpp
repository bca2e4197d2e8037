#include "engine/model/fsdp_units.hpp"

#include <ATen/ops/zeros.h>

#include <utility>

namespace accelbench {
namespace {

void wait_for_all(std::vector<Pending>& operations, PhaseClock& clock) {
  for (const Pending& pending : std::exchange(operations, {})) clock.wait(pending);
}

/// What lies before, between and after a group's matrices.
std::vector<Tensor> outside_matrices(const GroupLayout& layout, const Tensor& flat) {
  std::vector<Tensor> parts;
  int64_t start = 0;
  for (const TensorSpec& tensor : layout.tensors) {
    if (tensor.shape.size() != 2) continue;
    parts.push_back(flat.slice(0, start, tensor.offset));
    start = tensor.offset + tensor.elements();
  }
  parts.push_back(flat.slice(0, start));
  std::erase_if(parts, [](const Tensor& part) { return part.numel() == 0; });
  return parts;
}

}  // namespace

FsdpUnits::FsdpUnits(const JobLayout& layout, const std::vector<ParameterGroup>& groups,
                     const Execution& execution, Mesh mesh)
    : mesh_(std::move(mesh)) {
  const at::TensorOptions options = groups.front().master.options();
  std::vector<Weight> buffers;
  for (const JobLayout::SlotElements& elements : layout.slot_elements()) {
    buffers.push_back(
        {at::zeros({elements.values}, options.dtype(compute_type(execution.precision))),
         at::zeros({elements.gradients},
                   options.dtype(execution.scattered_bytes() == 4 ? at::kFloat : at::kBFloat16))});
  }
  for (size_t unit = 0; unit < layout.units.size(); ++unit) {
    Weight rest = buffers[unit % JobLayout::kSlots];
    std::vector<Binding>& bindings = units_.emplace_back();
    for (const size_t index : layout.units[unit]) {
      const ParameterGroup& group = groups[index];
      const bool is_first_use = unit > 0 || layout.units.back().back() != 0;
      Binding& binding = bindings.emplace_back(
          Binding{&group, group.multiplied(), group.grad, is_first_use, index != 0 || unit == 0});
      const auto take = [&](Tensor& from) {
        return std::exchange(from, from.slice(0, layout.padded_elements(index)))
            .narrow(0, 0, layout.padded_elements(index));
      };
      if (is_sharded()) binding.values = take(rest.value);
      if (!group.grad.defined()) continue;
      if (is_sharded()) binding.grads = take(rest.grad);
      binding.cleared =
          unit == 0 ? std::vector{binding.grads} : outside_matrices(group.layout, binding.grads);
    }
  }
}

std::vector<Weight> FsdpUnits::weights(size_t unit, Role role, Part part) const {
  std::vector<Weight> found;
  for (const Binding& binding : units_[unit]) {
    for (const TensorSpec& tensor : fused_tensors(binding.group->layout)) {
      if (tensor.role != role || tensor.part != part) continue;
      const auto view = [&](const Tensor& flat) {
        const Tensor whole = view_of(tensor, flat);
        return whole.defined() && tensor.experts > 0 ? whole.unflatten(0, {tensor.experts, -1}) : whole;
      };
      const auto fp8 = binding.group->fp8.find(role);
      found.push_back(fp8 != binding.group->fp8.end()
                          ? fp8->second
                          : Weight{view(binding.values), view(binding.grads), tensor.first_output});
    }
  }
  return found;
}

Weight FsdpUnits::weight(size_t unit, Role role, Part part) const {
  const std::vector<Weight> found = weights(unit, role, part);
  return found.empty() ? Weight() : found.front();
}

void FsdpUnits::start_gather(size_t unit, PhaseClock& clock) {
  Slot& slot = slot_of(unit);
  if (std::exchange(slot.unit, unit) == unit) return;
  wait_for_all(slot.gathers, clock);
  for (const Binding& binding : units_[unit]) {
    mesh_.shards->share(binding.values, mesh_.shards->rank()).copy_(binding.group->master);
    slot.gathers.push_back(mesh_.shards->all_gather(binding.values));
  }
}

void FsdpUnits::fetch(size_t unit, std::optional<size_t> next, PhaseClock& clock) {
  if (!is_sharded()) return;
  start_gather(unit, clock);
  if (next) start_gather(*next, clock);
  wait_for_all(slot_of(unit).gathers, clock);
}

void FsdpUnits::forget_fetched() {
  for (Slot& slot : slots_) slot.unit.reset();
}

void FsdpUnits::sum_replicas(const ParameterGroup& group) {
  if (mesh_.replicas->size() > 1) replica_sums_.push_back(mesh_.replicas->all_reduce(group.grad));
}

void FsdpUnits::collect_reductions(Slot& slot, PhaseClock& clock) {
  for (const Reduction& reduction : std::exchange(slot.reductions, {})) {
    clock.wait(reduction.pending);
    const ParameterGroup& group = *reduction.binding->group;
    const Tensor sum = mesh_.shards->share(reduction.binding->grads, mesh_.shards->rank());
    reduction.starts_shard ? group.grad.copy_(sum) : group.grad.add_(sum);
    if (reduction.completes_shard) sum_replicas(group);
  }
}

bool FsdpUnits::open_gradients(size_t unit, BatchPlace place, PhaseClock& clock) {
  if (!is_sharded() && !place.is_first) return false;
  collect_reductions(slot_of(unit), clock);
  for (const Binding& binding : units_[unit]) {
    if (!is_sharded() && !binding.is_first_use) continue;
    for (const Tensor& part : binding.cleared) part.zero_();
  }
  return true;
}

void FsdpUnits::close_gradients(size_t unit, BatchPlace place) {
  for (const Binding& binding : units_[unit]) {
    if (!binding.grads.defined()) continue;
    const bool completes = place.is_last && binding.is_last_use;
    if (is_sharded()) {
      slot_of(unit).reductions.push_back({&binding, mesh_.shards->reduce_scatter(binding.grads),
                                          place.is_first && binding.is_first_use, completes});
    } else if (completes) {
      sum_replicas(*binding.group);
    }
  }
}

void FsdpUnits::finish_gradients(PhaseClock& clock) {
  // A backward pass ends with units 1 and 0.
  collect_reductions(slot_of(1), clock);
  collect_reductions(slot_of(0), clock);
  wait_for_all(replica_sums_, clock);
}

}  // namespace accelbench
