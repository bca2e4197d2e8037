// The text and the key of each field of a configuration.
#include "analysis/report/wording.hpp"
#include "result/comparable.hpp"

namespace accelbench::report {
namespace {

using recorded::Settings;

std::string key_of(const Json& value) { return recorded::ComparableKey{value}.text(); }

/// A missing value counts as the `usual` one, which goes without saying.
FieldValue worded(const Json& value, const char* before, const char* after = "", const Json& usual = "none") {
  if (value.is_null() || value == usual) return {};
  return {before + plain_text(value) + after, key_of(value)};
}

FieldValue operator+(const FieldValue& a, const FieldValue& b) {
  return {a.text + b.text, a.key + ' ' + b.key};
}

std::string model_text(const Settings& workload) {
  if (!workload.is_on("model.slice")) return workload.text("model.name");
  return fmt::format("{} sliced to {} of {} layers", workload.text("model.name"),
                     plain_text(workload.at("model.layers")), plain_text(workload.at("model.full_layers")));
}

std::string lora_text(const Settings& workload) {
  std::vector<std::string> targets;
  for (const Json& target : workload.at("lora.targets"))
    targets.push_back(replaced(plain_text(target), "_proj", ""));
  return worded(workload.at("lora.rank"), "LoRA rank ").text + after(" on ", join(targets, "+"));
}

/// The size of a shard group follows from the ranks, except under hsdp.
FieldValue parallel_value(const Settings& execution) {
  FieldValue value = worded(execution.at("parallel"), "");
  if (value.text == "hsdp") value = value + worded(execution.at("shard_size"), " in groups of ");
  return value.text.empty() ? value : value + worded(execution.at("reduce_in"), " reducing in ", "", "fp32");
}

FieldValue switches_value(const Settings& execution) {
  std::vector<std::string> switches{"graph", "tune", "deterministic", "compile"};
  std::erase_if(switches, [&](const std::string& name) { return !execution.is_on(name); });
  return {join(switches), join(switches)};
}

}  // namespace

Configuration::Configuration(const recorded::Result& result) {
  const Settings& workload = result.workload;
  const Settings& execution = result.execution;
  const Settings speed{comparable_key(result, recorded::Purpose::speed).fields};
  const Settings repeat{comparable_key(result, recorded::Purpose::repeat).fields};
  speed_key = key_of(speed.json);
  Json other = speed.json;
  for (const char* known : {"model", "seq_len", "lora"}) other.erase(known);
  const bool is_throughput = result.kind == recorded::Benchmark::throughput;
  const std::string model = model_text(workload);
  const Json threads = is_timed(result) && result.accelerator == "cpu" ? execution.at("threads") : Json();
  fields = {
      {Field::accelerator, {accelerator_text(result.accelerator), key_of(lowercase(result.accelerator))}},
      // A name has no bearing on speed, but it may be all that tells two models' weights apart.
      {Field::model, {model, key_of(speed.at("model")) + (is_throughput ? "" : model)}},
      {Field::seq_len, worded(speed.at("seq_len"), "", " tokens")},
      {Field::lora, {lora_text(speed), key_of(speed.at("lora"))}},
      {Field::other_workload, key_of(other) == "{}" ? FieldValue() : worded(other, "")},
      {Field::engine,
       worded(engine_of(result), "", engine_of(result) == "recorded" ? "" : " engine", "native")},
      {Field::precision, worded(execution.at("precision"), "")},
      {Field::kernels, worded(execution.at("kernels"), "", " kernels", "fused")},
      {Field::batch_size, worded(execution.at("batch_size"), "batch ")},
      {Field::ranks, worded(execution.at("ranks"), "", " ranks", 1)},
      {Field::parallel, parallel_value(execution)},
      {Field::recompute, worded(execution.at("recompute"), "recompute ")},
      {Field::fault, worded(execution.at("injected_fault"), "fault ")},
      {Field::device, worded(result.environment.at("device"), "")},
      {Field::grad_accum, worded(execution.at("grad_accum"), "accumulation ", "", 1)},
      {Field::threads, worded(threads, "", threads == 1 ? " thread" : " threads")},
      {Field::attention, worded(execution.at("attention"), "", " attention")},
      {Field::kv_heads, worded(execution.at("kv_heads"), "", " K/V heads")},
      {Field::switches, switches_value(execution)},
      {Field::data, {worded(workload.at("data.kind"), "", " data").text, key_of(repeat.at("workload.data"))}},
      {Field::seed, worded(is_throughput ? Json() : workload.at("seed"), "seed ")}};
}

std::string Configuration::key_without(FieldList ignored) const {
  std::string whole;
  for (const auto& [field, value] : fields) {
    if (std::ranges::count(ignored, field) == 0) whole.append(value.key).append("\n");
  }
  return whole;
}

std::string Configuration::whole_text() const {
  std::vector<std::string> parts;
  for (const auto& [field, value] : fields) {
    if (field < Field::device) parts.push_back(value.text);
  }
  return join_filled(parts);
}

std::string Configuration::workload_text() const {
  return text(Field::model) + after(" at ", text(Field::seq_len)) +
         after(" with ", join_filled({text(Field::lora), text(Field::other_workload)}, " and "));
}

}  // namespace accelbench::report
