#include "job/model_source.hpp"

#include <algorithm>

#include "accelbench/error.hpp"
#include "job/adapter_config.hpp"
#include "job/model_json.hpp"
#include "job/parameters.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace fs = std::filesystem;
namespace {

ModelSource from_json(const Json& json, const std::string& name, const std::string& source) {
  const ModelSpec spec = parse_model_config(json, source);
  return {.name = name, .spec = spec, .full_layers = spec.depth(), .config_json = dump_json(json)};
}

bool is_same_on_both_engines(const Json& config) {
  try {
    const ModelSpec model = parse_model_config(config, "");
    // Transformers builds the encoders of a multimodal model too.
    return model.refusal.empty() && !model.is_nested;
  } catch (const BadInput&) {
    return false;
  }
}

}  // namespace

int64_t ModelSource::parameters() const { return foreign ? foreign->parameters : parameter_count(spec); }

std::string ModelSource::label() const {
  return is_slice() ? fmt::format("{} (slice: {} of {} layers)", name, spec.depth(), full_layers) : name;
}

void ModelSource::keep_layers(int64_t layers) {
  if (layers > full_layers)
    throw BadInput(fmt::format("--layers is {}, but {} has only {}", layers, name, full_layers));
  spec.layers.resize(layers);
}

std::vector<std::string> builtin_model_names() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path.starts_with("configs/models/")) names.push_back(fs::path(file.path).stem());
  }
  return names;
}

ModelSource find_model(const std::string& name_or_path, const OtherModels& other_models) {
  const std::string name = lowercase(name_or_path);
  if (std::ranges::count(builtin_model_names(), name) > 0) {
    return from_json(parse_json(embedded_file("configs/models/" + name + ".json"), name), name, name);
  }

  const fs::path path = name_or_path;
  std::error_code error;
  if (!fs::exists(path, error)) {
    throw BadInput(fmt::format(
        "--model {} is not a file, a folder or a built-in model ({}). Training and plan also take a "
        "model on the Hugging Face Hub, as ORG/NAME.{}",
        in_quotes(name_or_path), join(builtin_model_names()), suggestion(name, builtin_model_names())));
  }
  if (has_extension(name_or_path, ".safetensors")) {
    throw BadInput(
        fmt::format("--model {} is a weights file; name the folder that holds it", in_quotes(name_or_path)));
  }
  const bool is_folder = fs::is_directory(path, error);
  const fs::path config_path = is_folder ? path / "config.json" : path;
  if (const std::optional<AdapterConfig> adapter = find_adapter(path)) {
    throw BadInput(
        fmt::format("--model {}. Name the base with those options, or merge the adapter into it with PEFT's "
                    "merge_and_unload() and save_pretrained().",
                    adapter->description(name_or_path)));
  }
  const Json config = read_json(config_path);
  ModelSource model = other_models && !is_same_on_both_engines(config)
                          ? other_models(config_path)
                          : from_json(config, name_or_path, config_path.string());
  model.name = name_or_path;
  model.config_path = config_path;
  if (is_folder) model.weights_folder = path;
  return model;
}

std::string saved_config_json(const ModelSource& model, const std::string& dtype) {
  Json json = Json::parse(model.config_json);
  if (model.spec.is_nested) {
    Json text = json["text_config"];
    for (const char* key : {"bos_token_id", "eos_token_id"}) {
      if (json.contains(key)) text[key] = json[key];
    }
    text.update({{"architectures", {"Gemma3ForCausalLM"}},
                 {"model_type", model.spec.model_type},
                 {"tie_word_embeddings", model.spec.tied_embeddings}});
    json = std::move(text);
  }
  json["num_hidden_layers"] = model.spec.depth();
  if (json.contains("layer_types") && json["layer_types"].is_array()) {
    Json& types = json["layer_types"];
    types.erase(types.begin() + model.spec.depth(), types.end());
  }
  if (!model.spec.mixture()) json.erase("output_router_logits");
  if (json.contains("dtype")) json["dtype"] = dtype;
  json["torch_dtype"] = dtype;
  json.erase("transformers_weights");
  return dump_json(json);
}

std::string adapter_config_json(const ModelSource& model, const Lora& lora) {
  Json json{{"peft_type", "LORA"},
            {"task_type", "CAUSAL_LM"},
            {"base_model_name_or_path", model.name},
            {"r", lora.rank},
            {"lora_alpha", lora.alpha},
            {"lora_dropout", 0.0},
            {"bias", "none"},
            {"target_modules", lora.peft_targets(model.spec)}};
  if (model.spec.is_nested) json["exclude_modules"] = ".*vision_tower.*";
  for (int64_t layer = 0; model.is_slice() && layer < model.spec.depth(); ++layer)
    json["layers_to_transform"].push_back(layer);
  return dump_json(json);
}

}  // namespace accelbench
