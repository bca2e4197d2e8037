#include "analysis/report/setup.hpp"

#include <algorithm>
#include <cctype>

#include "analysis/compare/speed_workload.hpp"
#include "analysis/report/wording.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

Json member(const Json& object, const char* key) {
  return object.is_object() ? object.value(key, Json()) : Json();
}

/// Whatever the order of its keys.
std::string identity_of(const Json& value) { return nlohmann::json(value).dump(); }

/// Nothing for a value that is missing or `usual`.
Trait worded(const Json& value, const char* before, const char* after = "", const Json& usual = "none") {
  return {value.is_null() || value == usual ? "" : before + plain_text(value) + after};
}

/// The hardware table's names, such as mi300x, are written in capitals.
Trait accelerator_trait(std::string name) {
  const auto is_plain = [](unsigned char c) { return std::islower(c) != 0 || std::isdigit(c) != 0; };
  if (std::ranges::all_of(name, is_plain))
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  return {name};
}

/// A name has no bearing on speed, but may be all that tells two models' weights apart.
Trait model_trait(const RunFile& file, const Json& speed) {
  const Json model = member(file.workload, "model");
  std::string text = plain_text(member(model, "name"));
  if (member(model, "slice") == true)
    text += fmt::format(" sliced to {} of {} layers", plain_text(member(model, "layers")),
                        plain_text(member(model, "full_layers")));
  return {text, identity_of(member(speed, "model")) + (file.kind == "throughput" ? "" : text)};
}

Trait lora_trait(const Json& lora) {
  std::vector<std::string> targets;
  for (const Json& target : member(lora, "targets")) targets.push_back(plain_text(target));
  return {fmt::format("{}{}{}", worded(member(lora, "rank"), "LoRA rank ").text,
                      targets.empty() ? "" : " on ", join(targets, "+")),
          identity_of(lora)};
}

/// The size of a shard group follows from the ranks, except under hsdp.
Trait parallel_trait(const Json& execution) {
  std::string text = worded(member(execution, "parallel"), "").text;
  if (text == "hsdp") text += worded(member(execution, "shard_size"), " in groups of ").text;
  if (!text.empty()) text += worded(member(execution, "reduce_in"), " reducing in ", "", "fp32").text;
  return {text};
}

Trait switches_trait(const Json& execution) {
  std::vector<std::string> set;
  for (const char* key : {"graph", "tune", "deterministic"}) {
    if (member(execution, key) == true) set.emplace_back(key);
  }
  return {join(set)};
}

}  // namespace

Setup::Setup(const RunFile& file) : is_slice_(member(member(file.workload, "model"), "slice") == true) {
  const auto set = [&](Facet facet, Trait trait) { traits_[static_cast<size_t>(facet)] = std::move(trait); };
  const auto executed = [&](const char* key) { return member(file.execution, key); };
  const Json speed = speed_workload(file.workload);
  set(Facet::accelerator, accelerator_trait(file.accelerator));
  set(Facet::model, model_trait(file, speed));
  set(Facet::length, worded(member(file.workload, "seq_len"), "", " tokens"));
  set(Facet::lora, lora_trait(member(speed, "lora")));
  set(Facet::precision, worded(executed("precision"), ""));
  set(Facet::kernels, worded(executed("kernels"), "", " kernels", "fused"));
  set(Facet::batch, worded(executed("batch_size"), "batch "));
  set(Facet::ranks, worded(executed("ranks"), "", " ranks", 1));
  set(Facet::parallel, parallel_trait(file.execution));
  set(Facet::recompute, worded(executed("recompute"), "recompute "));
  set(Facet::fault, worded(executed("injected_fault"), "fault "));
  set(Facet::device, worded(member(file.environment, "device"), ""));
  set(Facet::accumulation, worded(executed("grad_accum"), "accumulation ", "", 1));
  if (file.accelerator == "cpu" && file.kind == "throughput")
    set(Facet::threads, worded(executed("threads"), "", executed("threads") == 1 ? " thread" : " threads"));
  set(Facet::attention, worded(executed("attention"), "", " attention"));
  set(Facet::kv_heads, worded(executed("kv_heads"), "", " K/V heads"));
  set(Facet::switches, switches_trait(file.execution));
  const Json data = member(file.workload, "data");
  set(Facet::data, {worded(member(data, "kind"), "", " data").text, plain_text(member(data, "digest"))});
  if (file.kind == "convergence") set(Facet::seed, worded(member(file.workload, "seed"), "seed "));
}

std::string Setup::key_without(std::initializer_list<Facet> ignored) const {
  std::string whole;
  for (size_t i = 0; i < kFacets; ++i) {
    const auto facet = static_cast<Facet>(i);
    if (std::ranges::find(ignored, facet) == ignored.end()) whole += key(facet) + '\n';
  }
  return whole;
}

std::string Setup::whole_text() const {
  std::vector<std::string> parts;
  for (size_t i = 0; i < static_cast<size_t>(Facet::device); ++i) {
    if (!traits_[i].text.empty()) parts.push_back(traits_[i].text);
  }
  return join(parts);
}

std::string Setup::workload_text() const {
  const auto after = [&](const char* word, Facet facet) {
    return text(facet).empty() ? "" : word + text(facet);
  };
  return text(Facet::model) + after(" at ", Facet::length) + after(" with ", Facet::lora);
}

}  // namespace accelbench::report
