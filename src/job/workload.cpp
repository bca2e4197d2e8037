#include "job/workload.hpp"

#include "job/model_json.hpp"
#include "job/model_layout.hpp"
#include "job/rope_table.hpp"
#include "util/digest.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// The auxiliary loss is of each micro-batch, and LongRoPE's factors go by its longest row.
bool depends_on_micro_batches(const Job& job, const InputDigests& digests) {
  const LayerSpec& layer = job.model.spec.typical_layer();
  return (layer.mlp.mixture && layer.mlp.mixture->aux_loss_weight > 0) ||
         (!digests.data.empty() && takes_long_factors(layer.attention.rope, job.seq_len));
}

}  // namespace

Json workload_json(const Job& job, const InputDigests& digests) {
  Json model{{"name", job.model.name},
             {"parameters", job.model.parameters()},
             {"slice", job.model.is_slice()},
             {"full_layers", job.model.full_layers}};
  model.update(job.model.foreign ? job.model.foreign->identity : canonical_json(job.model.spec));
  const OptimiserSettings& optimiser = job.optimiser;
  Json workload{
      {"model", model},
      {"weights", digests.weights.empty() ? Json{{"kind", "seeded"}, {"stddev", job.model.spec.init_stddev}}
                                          : Json{{"kind", "file"}, {"digest", digests.weights}}},
      {"data", digests.data.empty() ? Json{{"kind", job.data}}
                                    : Json{{"kind", "file"}, {"name", job.data}, {"digest", digests.data}}},
      {"seed", job.seed},
      {"seq_len", job.seq_len},
      {"global_batch", job.global_batch()},
      {"steps", job.total_steps},
      {"optimiser",
       {{"kind", "adamw"},
        {"lr", optimiser.lr},
        {"lr_warmup", optimiser.lr_warmup},
        {"schedule", name_of(optimiser.schedule)},
        {"beta1", optimiser.adam.beta1},
        {"beta2", optimiser.adam.beta2},
        {"epsilon", optimiser.adam.epsilon},
        {"weight_decay", optimiser.weight_decay},
        {"clip_grad", optimiser.clip_grad}}},
  };
  if (job.order.epochs) workload["data"]["epochs"] = *job.order.epochs;
  if (job.order.shuffles) workload["data"]["shuffle"] = true;
  if (job.order.packs) workload["data"]["pack"] = true;
  if (depends_on_micro_batches(job, digests)) workload["micro_batch"] = job.batch_size;
  if (job.routing == Routing::balanced) workload["routing"] = name_of(job.routing);
  if (job.lora) {
    workload["lora"] = {
        {"rank", job.lora->rank}, {"alpha", job.lora->alpha}, {"targets", job.lora->target_names()}};
    // PEFT gives the experts' gate and up one adapter of twice the rank, and starts from other values.
    if (job.execution.engine == Engine::transformers && job.model.spec.mixture() && job.lora->adapts_mlp())
      workload["lora"]["fused_experts"] = true;
  }
  workload["digest"] = workload_digest(workload);
  return workload;
}

std::string workload_digest(const Json& workload) {
  // Hashed with sorted keys, so that their order in the file is free to change.
  return Digest().add(nlohmann::json(defining_fields(workload)).dump()).hex();
}

Json defining_fields(Json workload) {
  workload.erase("digest");
  for (const char* part : {"model", "data"}) {
    if (!workload.contains(part) || !workload[part].is_object()) continue;
    for (const char* label : {"name", "parameters", "slice", "full_layers"}) workload[part].erase(label);
  }
  return workload;
}

std::vector<Difference> differences(const Json& first, const Json& second, const std::string& field) {
  if (!first.is_object() || !second.is_object()) {
    if (first == second) return {};
    return {Difference{field, first, second}};
  }
  Json keys = first;
  keys.update(second);
  std::vector<Difference> found;
  for (const auto& item : keys.items()) {
    const std::string& key = item.key();
    const auto within = differences(first.value(key, Json()), second.value(key, Json()),
                                    fmt::format("{}{}{}", field, field.empty() ? "" : ".", key));
    found.insert(found.end(), within.begin(), within.end());
  }
  return found;
}

std::string describe(const std::vector<Difference>& differences) {
  std::vector<std::string> parts;
  parts.reserve(differences.size());
  for (const Difference& found : differences)
    parts.push_back(fmt::format("{} ({} against {})", found.field, brief(found.first), brief(found.second)));
  return join(parts);
}

}  // namespace accelbench
