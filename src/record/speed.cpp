// The speed of a recorded job, over its steps that did nothing but train.
#include <algorithm>

#include "accelbench/error.hpp"
#include "bench/throughput.hpp"
#include "job/flops.hpp"
#include "job/model_json.hpp"
#include "job/parameters.hpp"
#include "record/recording.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

constexpr size_t kFewestTimedSteps = 5;

struct KnownModel {
  ModelSpec spec;
  std::optional<Lora> lora;
};

/// Its FLOPs are known if its config is of a family that we know, and its weights add up to that config's.
std::optional<KnownModel> known_model(const Recording& recording) {
  const recorded::Settings& start = recording.start();
  Json config = start.at("model.config");
  if (!config.is_object()) return std::nullopt;
  config.erase("attention_dropout");
  try {
    KnownModel model{parse_model_config(config, "config")};
    if (const std::optional<int64_t> rank = start.count("model.lora.rank"))
      model.lora = {*rank, 1, parse_lora_targets(from_peft_targets(start.at("model.lora.targets")))};
    const int64_t base = parameter_count(model.spec);
    const int64_t adapters = model.lora ? adapter_parameter_count(model.spec, *model.lora) : 0;
    const RecordedWeights& weights = recording.weights;
    if (weights.parameters == base + adapters && weights.trained == (model.lora ? adapters : base))
      return model;
    return std::nullopt;
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

void add_flops(const KnownModel& model, const std::vector<JournalStep>& timed, double device_seconds,
               Throughput& rates) {
  FlopsPerToken sums{0, 0};
  for (const JournalStep& step : timed) {
    // Attention's work on a token goes by the length of its own sample.
    const FlopsPerToken flops =
        flops_per_token(model.spec, std::llround(step.squared_lengths / step.tokens), model.lora);
    sums = {sums.causal + flops.causal * step.tokens, sums.full + flops.full * step.tokens};
  }
  rates.tflops = sums.causal / device_seconds / 1e12;
  rates.full_tflops = sums.full / device_seconds / 1e12;
}

std::optional<Peak> peak_of(const std::string& precision, const std::optional<Accelerator>& datasheet) {
  if (const std::optional<Precision> ours = value_named<Precision>(precision))
    return peak_for(datasheet, *ours);
  return datasheet && datasheet->fp16_tflops ? std::optional(Peak{"fp16", *datasheet->fp16_tflops})
                                             : std::nullopt;
}

/// Under Megatron, or a layout of the job's own, nothing says which ranks share a batch.
bool are_batches_counted_once(const Recording& recording) {
  const std::string library = recording.start().text("foreign_sharding");
  return unknown_layout(recording.journals).empty() || library == "FSDP1" || library == "DeepSpeed";
}

}  // namespace

void measure_speed(const Recording& recording, int64_t warmup, const std::optional<Accelerator>& datasheet,
                   TelemetrySampler& sampler, recorded::Result& result, Warnings& warnings) {
  if (result.status == recorded::Status::diverged || result.status == recorded::Status::failed) return;
  if (!are_batches_counted_once(recording))
    return warnings.add("there is no throughput, since " + unknown_layout(recording.journals));
  std::vector<JournalStep> timed;
  std::vector<Interval> windows_s;
  for (int64_t index = std::max<int64_t>(warmup, 1); index < std::ssize(recording.steps); ++index) {
    const JournalStep& step = recording.steps[index];
    if (!step.is_clean || !(step.tokens > 0)) continue;
    timed.push_back(step);
    const double began_s = recording.steps[index - 1].ended_s;
    if (windows_s.empty() || windows_s.back().high != began_s) windows_s.push_back({began_s, began_s});
    windows_s.back().high = step.ended_s;
  }
  if (timed.size() < kFewestTimedSteps) {
    return warnings.add(
        fmt::format("there is no throughput, which needs {} timed steps: {} of {} were timed. Those of the "
                    "warm-up are not, "
                    "nor those that evaluate, save or compile",
                    kFewestTimedSteps, timed.size(), recording.steps.size()));
  }
  if (!timed.front().has_tokens)
    warnings.add("the model takes no token IDs, so each sample counts as one token");
  Throughput rates{
      .flops_convention = "causal", .warmup_steps = warmup, .steps_per_replicate = std::ssize(timed)};
  JournalStep sum;
  for (const JournalStep& step : timed) {
    for (const auto field : {&JournalStep::samples, &JournalStep::tokens, &JournalStep::seconds})
      sum.*field += step.*field;
    rates.step_times_s.push_back(step.seconds);
  }
  if (result.failed_audit()) {
    result.audit->step_times_s = rates.step_times_s;
    return;
  }
  const double device_seconds = sum.seconds * static_cast<double>(recording.accelerators());
  rates.samples_per_s = sum.samples / device_seconds;
  rates.tokens_per_s = sum.tokens / device_seconds;
  rates.total_samples_per_s = sum.samples / sum.seconds;
  rates.total_tokens_per_s = sum.tokens / sum.seconds;
  rates.replicates = {{rates.samples_per_s}, {rates.tokens_per_s}};
  summarise_step_times(rates);
  if (const std::optional<KnownModel> model = known_model(recording)) {
    add_flops(*model, timed, device_seconds, rates);
    set_mfu(rates, peak_of(result.precision(), datasheet), warnings);
  }
  result.throughput.emplace(rates);
  result.telemetry = sampler.finish(warnings, windows_s);
  if (!result.telemetry) return;
  if (result.telemetry->mean_watts)
    result.telemetry->tokens_per_joule = rates.tokens_per_s / *result.telemetry->mean_watts;
  if (datasheet) warn_of_low_power_limit(*result.telemetry, *datasheet, warnings);
}

}  // namespace accelbench
