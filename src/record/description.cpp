// What a recorded job trained, and how.
#include <algorithm>

#include "bench/result.hpp"
#include "record/recording.hpp"
#include "util/digest.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Those whose batches the recorder digests. They describe the job, so that its length does not.
std::span<const JournalStep> first_steps(const Recording& recording) {
  constexpr size_t kCount = 10;
  return std::span(recording.steps).first(std::min(recording.steps.size(), kCount));
}

RecordedWeights weights_of(const Journals& journals) {
  RecordedWeights found;
  std::vector<std::string> entries;
  for (const RankJournal& journal : journals.ranks) {
    for (const Json& weight : journal.start.at("weights")) {
      found.parameters += weight.at("elements").get<int64_t>();
      if (weight.at("is_trained") == true) found.trained += weight.at("elements").get<int64_t>();
      // Without their names, which a wrapper or a pipeline may change.
      entries.push_back(weight.at("digest").dump());
    }
  }
  if (!entries.empty()) found.digest = Digest().add(join(entries)).hex();
  return found;
}

double typical(const Recording& recording, double (*of)(const JournalStep&)) {
  std::vector<double> values(first_steps(recording).size());
  std::ranges::transform(first_steps(recording), values.begin(), of);
  return std::max(median(values), 1.0);
}

int64_t global_batch(const Recording& recording) {
  return std::llround(typical(recording, [](const JournalStep& step) { return step.samples; }));
}

Json model_json(const Recording& recording) {
  const recorded::Settings& start = recording.start();
  const std::string name = start.text("model.name");
  const int64_t adapters = start.at("model.lora").is_null() ? 0 : recording.weights.trained;
  return {{"name", name.empty() ? start.text("model.architecture") : name},
          {"parameters", recording.weights.parameters - adapters},
          {"architecture", start.at("model.architecture")},
          {"weights", recording.weights.parameters},
          {"trained_weights", recording.weights.trained}};
}

Json workload_of(const Recording& recording) {
  const recorded::Settings& start = recording.start();
  Json batches = Json::array();
  Json optimiser = start.at("optimiser");
  optimiser["clip_grad"] = start.at("clip_grad");
  for (const JournalStep& step : first_steps(recording)) {
    if (step.micro_batches > 0) batches.push_back(Digest().add(std::to_string(step.digest)).hex());
    // Maths libraries differ in the last digits of a cosine.
    optimiser["first_lrs"].push_back(
        step.learning_rate ? or_null(parse_double(significant(*step.learning_rate, 6))) : Json());
  }
  Json workload{
      {"model", model_json(recording)},
      {"weights", {{"kind", "recorded"}, {"digest", text_or_null(recording.weights.digest)}}},
      {"data",
       {{"kind", "recorded"},
        {"digest", batches.empty() ? Json() : Json(Digest().add(batches.dump()).hex())},
        {"first_batches", batches}}},
      {"seed", nullptr},
      {"seq_len",
       std::max<int64_t>(std::ranges::max(first_steps(recording), {}, &JournalStep::length).length, 1)},
      {"global_batch", global_batch(recording)},
      {"steps", recording.steps.size()},
      {"optimiser", optimiser}};
  if (!start.at("model.lora").is_null()) workload["lora"] = start.at("model.lora");
  workload["digest"] = workload_digest(workload);
  return workload;
}

Json execution_of(const Recording& recording) {
  const recorded::Settings& start = recording.start();
  const auto on_any_rank = [&](const char* key) {
    return std::ranges::any_of(recording.journals.ranks,
                               [&](const RankJournal& one) { return one.start.is_on(key); });
  };
  const int64_t micro_batches = std::llround(
      typical(recording, [](const JournalStep& step) { return static_cast<double>(step.micro_batches); }));
  const int64_t calls = micro_batches * std::max<int64_t>(start.count("data_ranks").value_or(1), 1);
  return {{"engine", "recorded"},
          {"precision", start.at("precision")},
          {"compile", on_any_rank("compile")},
          {"attention", start.at("model.attention")},
          {"library_settings", start.at("library_settings")},
          {"batch_size", std::max<int64_t>(global_batch(recording) / calls, 1)},
          {"grad_accum", micro_batches},
          {"ranks", recording.accelerators()},
          {"parallel", start.at("parallel")},
          {"threads", start.at("threads")},
          {"dropout", on_any_rank("dropout")},
          {"device_init", on_any_rank("device_init")},
          {"first_micro_batch", start.at("first_batch")},
          {"isolated_batch", start.at("isolated_batch")},
          {"model_config", start.at("model.config")}};
}

}  // namespace

Recording::Recording(Journals found)
    : journals(std::move(found)),
      steps(job_steps(journals)),
      weights(weights_of(journals)),
      device(recorded_device(start().at("device"))) {}

void describe_job(const Recording& recording, recorded::Result& result) {
  const recorded::Settings& start = recording.start();
  result.workload = {workload_of(recording)};
  result.execution = {execution_of(recording)};
  result.environment = {
      environment_json(recording.device, start.text("versions.torch"), start.at("versions"))};
  for (const RankJournal& journal : recording.journals.ranks) {
    const recorded::Settings& own = journal.start;
    result.devices.push_back(
        {journal.rank(), own.text("device.host"), own.text("device.uuid"), own.text("device.pci_address")});
    result.memory.peak_bytes = std::max(result.memory.peak_bytes.value_or(0), journal.peak_bytes);
  }
}

}  // namespace accelbench
