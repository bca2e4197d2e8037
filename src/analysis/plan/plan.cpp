#include "analysis/plan/plan.hpp"

#include "accelbench/error.hpp"
#include "analysis/plan/layout_memory.hpp"
#include "job/job_layout.hpp"
#include "result/result_file.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

Json setup_json(const PlannedJob& planned) {
  const Job& job = planned.job;
  return {{"devices", planned.devices()},
          {"parallel", job.parallel_name()},
          {"shard_size", job.topology.shard_size},
          {"recompute", job.recompute_name()},
          {"precision", name_of(job.execution.precision)},
          {"batch_size", job.batch_size},
          {"grad_accum", job.grad_accum}};
}

double saved_bytes(const PlannedJob& planned) {
  const Job& job = planned.job;
  if (!planned.layout.adam_8bit) return checkpoint_bytes(job);
  return checkpoint_bytes(job) / 3 +
         2 * k8BitMomentBytes * static_cast<double>(trainable_parameter_count(job));
}

}  // namespace

double ceiling_samples_per_s(const Peak& peak, const FlopsPerToken& flops, int64_t seq_len) {
  return peak.tflops * 1e12 / (flops.causal * static_cast<double>(seq_len));
}

std::vector<std::string> notes_on(const ModelSpec& model) {
  std::vector<std::string> notes = model.notes;
  if (!model.refusal.empty())
    notes.push_back(
        fmt::format("it is only counted here: {}{}", model.refusal,
                    contains(model.refusal, "; use ") ? "" : ". --engine transformers trains it"));
  return notes;
}

Plan::Plan(PlannedDevice device, PlannedJob planned)
    : device_(std::move(device)), planned_(std::move(planned)) {
  const PipelineStages stages = stages_of(planned_);
  add_job();
  add_memory(stages);
  add_smallest_setup();
  add_ceiling();
  add_traffic(stages);
  add_bandwidth();
}

bool Plan::add_claim(double samples_per_s) {
  if (!ceiling_) {
    throw BadInput(
        fmt::format("--claim needs a peak to hold it against, and {} has none for {}; name an --accelerator, "
                    "or add it with --hardware",
                    device_.name, name_of(job_.execution.precision)));
  }
  const double share = samples_per_s / *ceiling_;
  json_["claim"] = {
      {"samples_per_sec_per_accelerator", samples_per_s}, {"share_of_peak", share}, {"possible", share <= 1}};
  table_.add({"Claim", fmt::format("{:g} samples/s is {}", samples_per_s,
                                   share > 1 ? fmt::format("IMPOSSIBLE: it needs {} times the peak",
                                                           significant(share, 3))
                                             : "within the ceiling, at an MFU of " + percent(share, 1))});
  return share <= 1;
}

void Plan::add_job() {
  const ModelSpec& model = job_.model.spec;
  const int64_t parameters = parameter_count(model);
  const int64_t active = active_parameter_count(model);
  const Json workload = workload_json(job_, {});
  json_ = {{"schema", kPlanSchema},
           {"model", job_.model.label()},
           {"accelerator", device_.name},
           {"devices", planned_.devices()},
           {"workload",
            {{"model", workload["model"]}, {"seq_len", job_.seq_len}, {"global_batch", job_.global_batch()}}},
           {"execution", setup_json(planned_)},
           {"layout", layout_json(planned_)},
           {"needs_other_stack", !planned_.runs_on_our_engine()},
           {"parameters", parameters},
           {"active_parameters", active},
           {"trainable_parameters", trainable_parameter_count(job_)},
           {"flops_per_token", {{"causal", flops_.causal}, {"full", flops_.full}}},
           {"checkpoint_bytes", saved_bytes(planned_)}};
  for (const char* key : {"lora", "routing"}) {
    if (!workload.value(key, Json()).is_null()) json_["workload"][key] = workload[key];
  }
  table_.add({"Model", job_.model.label()});
  const std::vector<std::string> notes = notes_on(model);
  json_["notes"] = notes;
  for (const std::string& note : notes) table_.add({"  Note", note});
  table_.add({"Parameters",
              fmt::format("{}{}{}", grouped(parameters),
                          active < parameters ? fmt::format("; {} active", grouped(active)) : "",
                          job_.lora ? "; LoRA trains " + grouped(trainable_parameter_count(job_)) : "")});
  table_.add({"FLOPs a token",
              fmt::format("{} causal, {} full", significant(flops_.causal, 5), significant(flops_.full, 5))});
  table_.add({"Set-up", fmt::format("{}, {} x {} tokens in {}", setup_text(planned_), job_.batch_size,
                                    job_.seq_len, name_of(job_.execution.precision))});
  if (!planned_.layout.is_plain()) table_.add({"  Needs another stack", std::string(kOtherStackNote)});
  table_.add({"Checkpoint", human_bytes(saved_bytes(planned_))});
}

void Plan::add_memory(const PipelineStages& stages) {
  const Capacity& capacity = device_.capacity;
  const std::vector<MemoryPlan> of_stages = stage_memory(planned_, stages, capacity.is_gpu);
  const MemoryPlan memory = std::ranges::max(of_stages, {}, &MemoryPlan::total);
  json_["memory"] = {{"peak_bytes", memory.total()}, {"available_bytes", capacity.bytes}};
  table_.add({"Memory of a device",
              fmt::format("about {} of {}{}", human_bytes(memory.total()), human_bytes(capacity.bytes),
                          stages.size() > 1 ? ", on the fullest stage" : "")});
  for (const auto& [part, bytes] : {std::pair("weights", memory.weights),
                                    {"gradients", memory.gradients},
                                    {"optimiser", memory.optimiser},
                                    {"gathered", memory.gathered},
                                    {"activations", memory.activations},
                                    {"workspace", memory.workspace},
                                    {"audit", memory.audit},
                                    {"runtime", memory.runtime}}) {
    json_["memory"][fmt::format("{}_bytes", part)] = bytes;
    if (bytes > 0) table_.add({fmt::format("  {}", part), human_bytes(bytes)});
  }
  for (const MemoryPlan& stage : of_stages)
    json_["stages"].push_back({{"model_state_bytes", stage.model_state()}, {"peak_bytes", stage.total()}});
  const bool is_fit = memory.total() <= capacity.bytes;
  json_["fits"] = is_fit;
  const auto changes =
      !is_fit && planned_.layout.is_plain() ? remedies(job_, capacity) : std::vector<std::string>();
  table_.add({"Fits", is_fit            ? "yes"
                      : changes.empty() ? "no"
                                        : fmt::format("no. It would fit with {}.", join(changes, ", or "))});
}

void Plan::add_smallest_setup() {
  json_["smallest_setup"] = Json();
  if (!planned_.layout.is_plain()) return;
  const std::optional<Job> smallest = smallest_setup(job_, device_.capacity);
  if (smallest) json_["smallest_setup"] = setup_json({*smallest});
  table_.add({"Smallest set-up", smallest ? setup_text({*smallest}) : "none, with this batch and length"});
}

void Plan::add_traffic(const PipelineStages& stages) {
  json_["traffic"] = Json::object();
  std::vector<std::string> parts;
  for (const auto& [kind, bytes] : bytes_sent(planned_, stages)) {
    json_["traffic"][kind + "_parallel_bytes"] = bytes;
    parts.push_back(fmt::format("{} {}-parallel", human_bytes(bytes), kind));
  }
  if (!parts.empty()) table_.add({"A device sends", join(parts) + ", in each step"});
}

void Plan::add_ceiling() {
  if (peak_) ceiling_ = ceiling_samples_per_s(*peak_, flops_, job_.seq_len);
  json_["ceiling"] = {{"samples_per_sec_per_accelerator", or_null(ceiling_)}};
  table_.add({"Ceiling", ceiling_ ? fmt::format("{} samples/s per accelerator, at the {} peak",
                                                human_rate(*ceiling_), peak_->format)
                                  : "none: no known peak"});
}

void Plan::add_bandwidth() {
  constexpr double kMfu = 0.65;
  json_["bandwidth_needed"] = Json();
  if (!peak_ || job_.topology.ranks == 1 || !planned_.layout.is_plain()) return;
  const double gb_per_s =
      bandwidth_to_hide_collectives(job_, kMfu * peak_->tflops * 1e12, device_.capacity.ranks_per_node);
  json_["bandwidth_needed"] = {{"gb_per_s", gb_per_s}, {"mfu", kMfu}};
  table_.add({"Bus bandwidth needed", fmt::format("{} GB/s, to hide the collectives at an MFU of {}",
                                                  human_rate(gb_per_s), percent(kMfu, 0))});
}

std::string Plan::setup_text(const PlannedJob& planned) const {
  return fmt::format("{} x {}, {}", planned.devices(), device_.name, planned.label());
}

}  // namespace accelbench
