// `plan`: what a job needs of its devices, and how fast it could go, by arithmetic alone.
#include "accelbench/error.hpp"
#include "analysis/ceiling.hpp"
#include "analysis/projection.hpp"
#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/outputs.hpp"
#include "cli/run_options.hpp"
#include "core/flops.hpp"
#include "core/job_layout.hpp"
#include "core/memory_plan.hpp"
#include "core/table.hpp"

namespace accelbench {
namespace {

struct PlannedDevice {
  std::string name;
  Capacity capacity;
  std::optional<Accelerator> datasheet;
};

/// A named accelerator need not be in this machine.
PlannedDevice planned_device(const Arguments& arguments, int64_t devices) {
  const HardwareTable table = hardware_table_from(arguments);
  const std::string name = lowercase(arguments.text("accelerator").value_or("cpu"));
  const int64_t per_node = arguments.integer("devices-per-node", 1, 1024).value_or(8);
  if (name != "cpu") {
    const Accelerator& row = table.named(name);
    return {row.name, {true, row.memory_gib * 0x1p30, per_node}, row};
  }
  Warnings warnings;
  const DeviceInfo device = device_from(arguments, table, warnings);
  const int64_t bytes = device.free_memory_bytes / (device.is_gpu ? 1 : std::min(devices, per_node));
  return {table.short_name(device),
          {device.is_gpu, static_cast<double>(bytes), per_node},
          table.identify(device)};
}

/// The findings, as JSON and as a table.
class Plan {
 public:
  Plan(PlannedDevice device, Job job) : device_(std::move(device)), job_(std::move(job)) {
    add_job();
    add_memory();
    add_smallest_setup();
    add_ceiling();
  }

  const Json& json() const { return json_; }
  std::string text() const { return table_.text(); }

  /// Whether the rate is possible.
  bool audit(double samples_per_s) {
    if (!ceiling_) {
      throw BadInput(concat("--claim needs a peak to hold it against, and ", device_.name, " has none for ",
                            name_of(job_.execution.precision),
                            "; name an --accelerator, or add it with --hardware"));
    }
    const double share = samples_per_s / *ceiling_;
    json_["claim"] = {{"samples_per_sec_per_accelerator", samples_per_s},
                      {"share_of_peak", share},
                      {"possible", share <= 1}};
    table_.add(
        {"Claim", concat(samples_per_s, " samples/s is ",
                         share > 1 ? concat("IMPOSSIBLE: it needs ", significant(share, 3), " times the peak")
                                   : concat("within the ceiling, at an MFU of ", percent(share, 1)))});
    return share <= 1;
  }

  void add_projection(const ProjectedStep& step) {
    const double samples_per_s = static_cast<double>(job_.rank_batch()) / step.seconds;
    const double tokens_per_s = samples_per_s * static_cast<double>(job_.seq_len);
    json_["projection"] = {{"samples_per_sec_per_accelerator", samples_per_s},
                           {"tokens_per_sec_per_accelerator", tokens_per_s},
                           {"tokens_per_sec", tokens_per_s * static_cast<double>(job_.ranks)},
                           {"interval", Json()},
                           {"step_time_s", step.seconds},
                           {"step_time_without_overlap_s", step.seconds_without_overlap},
                           {"communication_share", step.waiting_seconds / step.seconds},
                           {"assumptions", step.assumptions},
                           {"warnings", step.warnings}};
    table_.add();
    table_.add({"PROJECTED, not measured", concat(human_rate(tokens_per_s), " tokens/s and ",
                                                  human_rate(samples_per_s), " samples/s per accelerator")});
    if (const std::optional<Interval>& seconds = step.seconds_interval) {
      const Interval spread{step.seconds / seconds->high, step.seconds / seconds->low};
      const auto ends = [&](double rate) {
        return Json{{"low", rate * spread.low}, {"high", rate * spread.high}};
      };
      json_["projection"]["interval"] = {{"samples_per_sec_per_accelerator", ends(samples_per_s)},
                                         {"tokens_per_sec_per_accelerator", ends(tokens_per_s)}};
      table_.add({"  With the slices' noise", concat(human_rate(tokens_per_s * spread.low), " to ",
                                                     human_rate(tokens_per_s * spread.high), " tokens/s")});
    }
    table_.add(
        {"  Step time", concat(human_duration(step.seconds),
                               job_.ranks > 1 ? concat("; ", human_duration(step.seconds_without_overlap),
                                                       " if nothing overlaps")
                                              : "")});
    for (const std::string& assumption : step.assumptions) table_.add({"  Assumes that", assumption});
    for (const std::string& warning : step.warnings) table_.add({"  Warning", warning});
  }

 private:
  void add_job() {
    const ModelConfig& model = job_.model.config;
    const int64_t parameters = parameter_count(model);
    const int64_t idle_experts = model.layers * (model.experts - model.active_experts);
    const int64_t active = parameters - idle_experts * 3 * model.width * model.mlp_width;
    const Json workload = workload_json(job_, {});
    json_ = {
        {"schema", kPlanSchema},
        {"model", job_.model.label()},
        {"accelerator", device_.name},
        {"devices", job_.ranks},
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
    table_.add(
        {"Parameters",
         concat(grouped(parameters), active < parameters ? concat("; ", grouped(active), " active") : "",
                job_.lora ? concat("; LoRA trains ", grouped(trainable_parameter_count(job_))) : "")});
    table_.add({"FLOPs a token",
                concat(significant(flops_.causal, 5), " causal, ", significant(flops_.full, 5), " full")});
    table_.add({"Set-up", concat(setup_text(job_), ", ", job_.batch_size, " x ", job_.seq_len, " tokens in ",
                                 name_of(job_.execution.precision))});
    table_.add({"Checkpoint", human_bytes(checkpoint_bytes(job_))});
  }

  void add_memory() {
    const Capacity& capacity = device_.capacity;
    const MemoryPlan memory = plan_memory(job_, capacity.is_gpu);
    json_["memory"] = {{"peak_bytes", memory.total()}, {"available_bytes", capacity.bytes}};
    table_.add({"Memory of a device",
                concat("about ", human_bytes(memory.total()), " of ", human_bytes(capacity.bytes))});
    for (const auto& [part, bytes] : {std::pair("weights", memory.weights),
                                      {"gradients", memory.gradients},
                                      {"optimiser", memory.optimiser},
                                      {"gathered", memory.gathered},
                                      {"activations", memory.activations},
                                      {"workspace", memory.workspace},
                                      {"runtime", memory.runtime}}) {
      json_["memory"][concat(part, "_bytes")] = bytes;
      if (bytes > 0) table_.add({concat("  ", part), human_bytes(bytes)});
    }
    json_["fits"] = fits(job_, capacity);
    table_.add({"Fits", fits(job_, capacity) ? "yes" : "no. " + what_would_fit(job_, capacity)});
  }

  void add_smallest_setup() {
    const std::optional<Job> smallest = smallest_setup(job_, device_.capacity);
    json_["smallest_setup"] = smallest ? setup_json(*smallest) : Json();
    table_.add({"Smallest set-up", smallest ? setup_text(*smallest) : "none, with this batch and length"});
  }

  void add_ceiling() {
    const std::optional<Peak> peak = peak_for(device_.datasheet, job_.execution.precision);
    if (peak) ceiling_ = ceiling_samples_per_s(*peak, flops_, job_.seq_len);
    json_["ceiling"] = {{"samples_per_sec_per_accelerator", or_null(ceiling_)}};
    table_.add({"Ceiling", ceiling_ ? concat(human_rate(*ceiling_), " samples/s per accelerator, at the ",
                                             peak->format, " peak")
                                    : "none: no known peak"});
  }

  static Json setup_json(const Job& job) {
    return {{"devices", job.ranks},
            {"parallel", job.parallel_name()},
            {"shard_size", job.execution.shard_size},
            {"recompute", job.recompute_name()},
            {"precision", name_of(job.execution.precision)},
            {"batch_size", job.batch_size},
            {"grad_accum", job.grad_accum}};
  }

  std::string setup_text(const Job& job) const {
    return concat(job.ranks, " x ", device_.name, job.ranks > 1 ? ", " + job.strategy_label() : "",
                  ", recompute ", job.recompute_name());
  }

  PlannedDevice device_;
  Job job_;
  FlopsPerToken flops_ = flops_per_token(job_.model.config, job_.seq_len, job_.lora);
  std::optional<double> ceiling_;
  Json json_;
  Table table_;
};

std::vector<Option> plan_options() {
  std::vector<Option> options = training_options();
  options.insert(
      options.end(),
      {{"devices", "N", "Accelerators in all [1]"},
       {"devices-per-node", "N", "Of those, in one node [8]"},
       {"claim", "SAMPLES_PER_SEC", "Exit with 1 if this rate per accelerator is impossible"},
       {"slices", "FILE", "Project the whole model from two throughput results of different --layers",
        Option::Takes::list},
       {"bandwidth", "GB_PER_S", "For that: the bus bandwidth across all devices, as `probe` gives it"},
       {"shard-bandwidth", "GB_PER_S", "And that within an hsdp shard group [--bandwidth]"},
       output_option()});
  return options;
}

int run_plan(const Arguments& given) {
  Arguments arguments = given;
  std::vector<MeasuredSlice> slices;
  std::vector<std::filesystem::path> inputs{arguments.text("config").value_or(""),
                                            arguments.text("hardware").value_or("")};
  for (const std::string& path : arguments.list("slices"))
    slices.push_back(read_slice(inputs.emplace_back(path)));
  if (arguments.has("slices") && slices.size() != 2) arguments.refuse("slices", "it needs two files");
  if (!slices.empty())
    arguments.merge_defaults(options_of(slices.front()), slices.front().file, plan_options());
  for (const char* option : {"bandwidth", "shard-bandwidth"}) {
    if (slices.empty() && arguments.has(option))
      arguments.refuse(option, "it serves only a projection, from --slices");
  }
  if (arguments.has("claim") && !arguments.has("model") && !arguments.has("model-size"))
    arguments.refuse("claim", "name the model that it is made of, with --model");

  const int64_t devices = arguments.integer("devices", 1, 1 << 20).value_or(1);
  const PlannedDevice device = planned_device(arguments, devices);
  Job job =
      job_from(arguments, device.capacity.is_gpu ? DefaultModel::gpu_slice : DefaultModel::tiny, devices);
  fit_job(arguments, job, device.capacity);
  inputs.push_back(job.model.config_path);
  Outputs outputs(inputs);
  outputs.expect_from(arguments, "output");

  Plan plan(device, job);
  const bool is_possible = !arguments.has("claim") || plan.audit(*arguments.positive("claim"));
  if (!slices.empty()) {
    plan.add_projection(project_step(job, device.name, slices[0], slices[1],
                                     {arguments.positive("bandwidth"), arguments.positive("shard-bandwidth"),
                                      device.capacity.ranks_per_node}));
  }
  outputs.write("output", dump_json(plan.json()));
  outputs.print(plan.text());
  return is_possible ? kExitOk : kExitCheckFailed;
}

}  // namespace

Command plan_command() {
  return {"plan", "Say what a job needs and how fast it could go, without running it", plan_options(),
          run_plan};
}

}  // namespace accelbench
