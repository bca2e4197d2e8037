#include "job/adapter_config.hpp"

#include "accelbench/error.hpp"
#include "util/fields.hpp"
#include "util/text.hpp"

namespace accelbench {

std::string AdapterConfig::description(const std::string& name) const {
  return fmt::format("{} is a PEFT adapter for {}, with --lora-rank {} --lora-alpha {:g}{}{}",
                     in_quotes(name), in_quotes(base_model), rank, alpha,
                     targets.empty() ? "" : " --lora-targets " + join(targets, ","),
                     other_keys.empty() ? "" : fmt::format(" (which leave out its {})", join(other_keys)));
}

JobRequest AdapterConfig::applied_to(JobRequest request) const {
  if (!other_keys.empty())
    throw BadInput("its count would be wrong. To plan without that, name the base with those options");
  request.model = base_model;
  if (!request.lora_rank) request.lora_rank = rank;
  if (!request.lora_alpha) request.lora_alpha = alpha;
  if (!request.lora_targets && !targets.empty()) request.lora_targets = parse_lora_targets(targets);
  return request;
}

std::optional<AdapterConfig> find_adapter(const std::filesystem::path& path) {
  constexpr const char* kName = "adapter_config.json";
  const std::filesystem::path file = path.filename() == kName ? path : path / kName;
  std::error_code error;
  if (!std::filesystem::exists(file, error) || std::filesystem::exists(path / "config.json", error))
    return std::nullopt;
  const Json json = read_json(file);
  const Fields config(json, file.string());
  if (config.text("peft_type").value_or("LORA") != "LORA")
    config.refuse("peft_type", "only LoRA is supported");
  const Json* modules = config.find("target_modules");
  AdapterConfig adapter{config.text("base_model_name_or_path").value_or(""),
                        config.integer("r", 1, kLargestLoraRank).value_or(8),
                        config.positive("lora_alpha").value_or(8),
                        modules != nullptr && modules->is_string() ? std::vector{modules->get<std::string>()}
                                                                   : config.texts("target_modules")};
  std::ranges::move(config.texts("target_parameters"), std::back_inserter(adapter.targets));
  const auto has = [&](const char* part) {
    return std::ranges::any_of(adapter.targets,
                               [&](const std::string& name) { return contains(name, part); });
  };
  const auto names_a_layer = [](const std::string& name) {
    return std::ranges::any_of(std::filesystem::path(replaced(name, ".", "/")),
                               [](const auto& part) { return parse_integer(part.string()).has_value(); });
  };
  if (std::ranges::any_of(adapter.targets, names_a_layer))
    adapter.other_keys.emplace_back("choice of layers");
  if (has("q_a_proj") != has("q_b_proj"))
    adapter.other_keys.emplace_back("choice between q_a_proj and q_b_proj");
  adapter.targets = from_peft_targets(adapter.targets, config.find("target_parameters") != nullptr);
  for (const char* key :
       {"modules_to_save", "rank_pattern", "layers_to_transform", "trainable_token_indices", "use_dora"}) {
    const Json* value = config.find(key);
    if (value != nullptr && !value->empty() && *value != false) adapter.other_keys.emplace_back(key);
  }
  return adapter;
}

}  // namespace accelbench
