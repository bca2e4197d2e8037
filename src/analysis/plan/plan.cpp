#include "analysis/plan/plan.hpp"

#include "accelbench/error.hpp"
#include "job/job_layout.hpp"
#include "job/memory_plan.hpp"
#include "result/result_file.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

Json setup_json(const Job& job) {
  return {{"devices", job.topology.ranks},
          {"parallel", job.parallel_name()},
          {"shard_size", job.topology.shard_size},
          {"recompute", job.recompute_name()},
          {"precision", name_of(job.execution.precision)},
          {"batch_size", job.batch_size},
          {"grad_accum", job.grad_accum}};
}

}  // namespace

double ceiling_samples_per_s(const Peak& peak, const FlopsPerToken& flops, int64_t seq_len) {
  return peak.tflops * 1e12 / (flops.causal * static_cast<double>(seq_len));
}

recorded::Result read_projected_result(const Json& json, const std::string& source) {
  const Fields plan(json, source);
  const std::optional<Fields> projection = plan.object("projection");
  if (!projection) plan.refuse("projection", "a plan can be priced only if it projects a speed from slices");
  if (plan.boolean("fits") == false) plan.refuse("fits", "a job that does not fit cannot be priced");
  recorded::Result result = recorded::read_projection(plan, *projection);
  if (const std::string refusal = result.speed_refusal(); !refusal.empty())
    throw BadInput(fmt::format("{}: {}", source, refusal));
  result.execution.json["ranks"] =
      plan.integer("devices", 1, std::numeric_limits<int32_t>::max()).value_or(1);

  const Fields memory = plan.part("memory");
  const double peak = memory.not_negative("peak_bytes").value_or(0);
  double state = 0;
  for (const char* key : {"weights_bytes", "gradients_bytes", "optimiser_bytes"})
    state += memory.not_negative(key).value_or(peak);
  result.memory = {peak, state};

  result.warnings = {"this speed is projected, not measured"};
  for (const char* key : {"warnings", "assumptions"})
    std::ranges::move(projection->texts(key), std::back_inserter(result.warnings));
  return result;
}

Plan::Plan(PlannedDevice device, Job job) : device_(std::move(device)), job_(std::move(job)) {
  add_job();
  add_memory();
  add_smallest_setup();
  add_ceiling();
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

void Plan::add_projection(const ProjectedStep& step) {
  const double samples_per_s = static_cast<double>(job_.rank_batch()) / step.seconds;
  const double tokens_per_s = samples_per_s * static_cast<double>(job_.seq_len);
  json_["projection"] = {{"samples_per_sec_per_accelerator", samples_per_s},
                         {"tokens_per_sec_per_accelerator", tokens_per_s},
                         {"tokens_per_sec", tokens_per_s * static_cast<double>(job_.topology.ranks)},
                         {"interval", Json()},
                         {"step_time_s", step.seconds},
                         {"step_time_without_overlap_s", step.seconds_without_overlap},
                         {"communication_share", step.waiting_seconds / step.seconds},
                         {"assumptions", step.assumptions},
                         {"warnings", step.warnings}};
  table_.add();
  table_.add({"PROJECTED, not measured", fmt::format("{} tokens/s and {} samples/s per accelerator",
                                                     human_rate(tokens_per_s), human_rate(samples_per_s))});
  if (const std::optional<Interval>& spread = step.spread) {
    const Interval tokens{tokens_per_s * spread->low, tokens_per_s * spread->high};
    const Interval samples{samples_per_s * spread->low, samples_per_s * spread->high};
    json_["projection"]["interval"] = {{"samples_per_sec_per_accelerator", interval_json(samples)},
                                       {"tokens_per_sec_per_accelerator", interval_json(tokens)}};
    table_.add({"  With the slices' noise",
                fmt::format("{} to {} tokens/s", human_rate(tokens.low), human_rate(tokens.high))});
  }
  const std::string serial =
      fmt::format("; {} if nothing overlaps", human_duration(step.seconds_without_overlap));
  table_.add({"  Step time", human_duration(step.seconds) + (job_.topology.ranks > 1 ? serial : "")});
  for (const std::string& assumption : step.assumptions) table_.add({"  Assumes that", assumption});
  for (const std::string& warning : step.warnings) table_.add({"  Warning", warning});
}

void Plan::add_job() {
  const ModelSpec& model = job_.model.spec;
  const int64_t parameters = parameter_count(model);
  const int64_t active = active_parameter_count(model);
  const Json workload = workload_json(job_, {});
  json_ = {{"schema", kPlanSchema},
           {"model", job_.model.label()},
           {"accelerator", device_.name},
           {"devices", job_.topology.ranks},
           {"workload",
            {{"model", workload["model"]}, {"seq_len", job_.seq_len}, {"global_batch", job_.global_batch()}}},
           {"execution", setup_json(job_)},
           {"parameters", parameters},
           {"active_parameters", active},
           {"trainable_parameters", trainable_parameter_count(job_)},
           {"flops_per_token", {{"causal", flops_.causal}, {"full", flops_.full}}},
           {"checkpoint_bytes", checkpoint_bytes(job_)}};
  if (job_.lora) json_["workload"]["lora"] = workload["lora"];
  table_.add({"Model", job_.model.label()});
  std::vector<std::string> notes = model.notes;
  if (!model.refusal.empty())
    notes.push_back(
        fmt::format("it is only counted here: {}{}", model.refusal,
                    contains(model.refusal, "; use ") ? "" : ". --engine transformers trains it"));
  json_["notes"] = notes;
  for (const std::string& note : notes) table_.add({"  Note", note});
  table_.add({"Parameters",
              fmt::format("{}{}{}", grouped(parameters),
                          active < parameters ? fmt::format("; {} active", grouped(active)) : "",
                          job_.lora ? "; LoRA trains " + grouped(trainable_parameter_count(job_)) : "")});
  table_.add({"FLOPs a token",
              fmt::format("{} causal, {} full", significant(flops_.causal, 5), significant(flops_.full, 5))});
  table_.add({"Set-up", fmt::format("{}, {} x {} tokens in {}", setup_text(job_), job_.batch_size,
                                    job_.seq_len, name_of(job_.execution.precision))});
  table_.add({"Checkpoint", human_bytes(checkpoint_bytes(job_))});
}

void Plan::add_memory() {
  const Capacity& capacity = device_.capacity;
  const MemoryPlan memory = plan_memory(job_, capacity.is_gpu);
  json_["memory"] = {{"peak_bytes", memory.total()}, {"available_bytes", capacity.bytes}};
  table_.add({"Memory of a device",
              fmt::format("about {} of {}", human_bytes(memory.total()), human_bytes(capacity.bytes))});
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
  json_["fits"] = fits(job_, capacity);
  table_.add({"Fits", fits(job_, capacity) ? "yes" : "no. " + what_would_fit(job_, capacity)});
}

void Plan::add_smallest_setup() {
  const std::optional<Job> smallest = smallest_setup(job_, device_.capacity);
  json_["smallest_setup"] = smallest ? setup_json(*smallest) : Json();
  table_.add({"Smallest set-up", smallest ? setup_text(*smallest) : "none, with this batch and length"});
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
  if (!peak_ || job_.topology.ranks == 1) return;
  const double gb_per_s =
      bandwidth_to_hide_collectives(job_, kMfu * peak_->tflops * 1e12, device_.capacity.ranks_per_node);
  json_["bandwidth_needed"] = {{"gb_per_s", gb_per_s}, {"mfu", kMfu}};
  table_.add({"Bus bandwidth needed", fmt::format("{} GB/s, to hide the collectives at an MFU of {}",
                                                  human_rate(gb_per_s), percent(kMfu, 0))});
}

std::string Plan::setup_text(const Job& job) const {
  return fmt::format("{} x {}{}, recompute {}", job.topology.ranks, device_.name,
                     job.topology.ranks > 1 ? ", " + job.strategy_label() : "", job.recompute_name());
}

}  // namespace accelbench
