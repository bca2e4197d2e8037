#include "job/model_json.hpp"

#include <map>
#include <utility>

#include "accelbench/error.hpp"
#include "job/family.hpp"
#include "job/parameters.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

ModelSpec read_family(const Fields& config, const std::string& type) {
#define ACCELBENCH_FAMILY_ENTRY(name) {#name, families::name},
  static const std::map<std::string, ModelSpec (*)(const Fields&)> readers{
      ACCELBENCH_FAMILIES(ACCELBENCH_FAMILY_ENTRY)};
#undef ACCELBENCH_FAMILY_ENTRY
  const auto found = readers.find(type);
  if (found == readers.end()) {
    std::vector<std::string> known;
    known.reserve(readers.size());
    for (const auto& [name, reader] : readers) known.push_back(name);
    config.refuse("model_type", fmt::format("accelbench knows {}, and --engine transformers trains any other",
                                            join(known)));
  }
  ModelSpec model = found->second(config);
  model.model_type = type;
  return model;
}

/// The language model of a multimodal config.
ModelSpec read_text_config(const Fields& config, const Fields& text) {
  Json own = text.json();
  own.erase("architectures");
  // The outer model has the head. Llava's is also tied if its text_config says so.
  const std::string type = config.text("model_type").value_or("");
  const std::optional<bool> is_tied = config.boolean("tie_word_embeddings");
  if (is_tied == true || type == "gemma3" || type == "mistral3")
    own["tie_word_embeddings"] = is_tied.value_or(true);
  const std::string by_default = type == "gemma3" ? "gemma3_text" : "";
  ModelSpec model = read_family(text.holding(own), text.text("model_type").value_or(by_default));
  model.notes.emplace_back(
      "only the language model in text_config is counted, and no encoder of images or sound");
  model.is_nested = true;
  if (type == "gemma3") return model;
  model.refusal.clear();
  only_for_training(model, [&] {
    config.refuse("model_type",
                  "our engine trains no multimodal model but Gemma 3; use --engine transformers");
  });
  return model;
}

}  // namespace

ModelSpec parse_model_config(const Json& json, const std::string& source) {
  const Fields config(json, source);
  const std::optional<Fields> text = config.object("text_config");
  ModelSpec model =
      text ? read_text_config(config, *text) : read_family(config, config.text("model_type").value_or(""));
  for (const char* key : {"quantization_config", "quantization", "compression_config"}) {
    if (config.find(key) == nullptr) continue;
    model.notes.emplace_back(
        "the config is of a quantised model, and the plan is for its unquantised weights");
    const char* engine = std::exchange(model.refusal, "").empty() ? "" : " with --engine transformers";
    only_for_training(model, [&] {
      config.refuse(
          key, fmt::format("quantised models cannot be trained here; use the unquantised release{}", engine));
    });
    break;
  }
  require_countable(model, source);
  return model;
}

}  // namespace accelbench
