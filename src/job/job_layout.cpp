#include "job/job_layout.hpp"

#include <algorithm>

namespace accelbench {

JobLayout::JobLayout(const Job& job, Detail detail)
    : shards(job.topology.shard_size), groups(model_layout(job.model.spec, detail)) {
  const ModelSpec& model = job.model.spec;
  for (size_t group = 0; group < groups.size(); ++group) {
    groups[group].is_frozen = job.lora.has_value();
    units.push_back({group});
  }
  if (model.tied_embeddings) units.back().push_back(0);
  for (int64_t layer = 0; job.lora && layer < model.depth(); ++layer) {
    GroupLayout adapters = adapter_layout(model, *job.lora, layer, detail);
    if (adapters.elements == 0) continue;
    units[layer + 1].push_back(groups.size());
    groups.push_back(std::move(adapters));
  }
}

int64_t JobLayout::shard_elements(size_t group) const {
  const int64_t elements = groups[group].elements;
  return shards == 1 ? elements : aligned_elements((elements + shards - 1) / shards);
}

std::array<JobLayout::SlotElements, JobLayout::kSlots> JobLayout::slot_elements() const {
  std::array<SlotElements, kSlots> slots{};
  for (size_t unit = 0; shards > 1 && unit < units.size(); ++unit) {
    SlotElements needed;
    for (const size_t group : units[unit]) {
      needed.values += padded_elements(group);
      needed.gradients += groups[group].is_frozen ? 0 : padded_elements(group);
    }
    SlotElements& slot = slots[unit % kSlots];
    slot = {std::max(slot.values, needed.values), std::max(slot.gradients, needed.gradients)};
  }
  return slots;
}

int64_t trainable_parameter_count(const Job& job) {
  return job.lora ? adapter_parameter_count(job.model.spec, *job.lora) : parameter_count(job.model.spec);
}

double checkpoint_bytes(const Job& job) {
  return 3 * static_cast<double>(trainable_parameter_count(job) * state_bytes(job.execution.precision));
}

}  // namespace accelbench
