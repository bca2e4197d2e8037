#include "analysis/cost/config.hpp"

#include <algorithm>

#include "analysis/cost/script.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

std::vector<std::string> with_common_keys(std::vector<std::string> keys) {
  keys.insert(keys.end(), {"offers", "training_samples", "num_epochs", "model", "seq_len", "lora", "layers",
                           "convergence"});
  return keys;
}

Volume read_volume(const ConfigObject& object) {
  const std::optional<double> samples = object.positive("training_samples");
  const std::optional<double> tokens = object.positive("training_tokens");
  if (samples.has_value() == tokens.has_value())
    object.refuse("training_samples", "give either it or training_tokens");
  const Volume epoch = samples ? Volume{*samples, Unit::samples} : Volume{*tokens, Unit::tokens};
  return epoch.times(object.number_or("num_epochs", Range::positive, 1));
}

/// Also fills the volume and the baseline.
void read_offers(const ConfigObject& object, const HardwareTable& hardware, CostConfig& config) {
  object.allow_only(with_common_keys({"training_tokens", "baseline"}), "a config with offers");
  config.volume = read_volume(object);
  std::vector<std::string> names;
  for (const Fields& item : object.objects("offers")) {
    const std::string& name =
        config.offers.emplace_back(read_offer(object.with(item), config.volume.unit, hardware)).name;
    if (std::ranges::find(names, name) != names.end()) item.refuse("name", "another offer has that name");
    names.push_back(name);
    if (names.size() > limits::kChoices)
      limits::refuse_count("the cost config", "the number of offers", limits::kChoices);
  }
  if (names.empty()) object.refuse("offers", "it needs at least one offer");
  require_like_measures(config.offers);
  config.baseline = object.index_or_first("baseline", names);
}

void read_script_offers(const ConfigObject& script, const ConfigOptions& options, CostConfig& config) {
  script.allow_only(with_common_keys(script_offer_keys()), "a config without offers");
  const Json converted = convert_script_config(script);
  config.has_script_keys = true;
  config.uses_examples = !config.assumed.empty();
  // The script's config has no keys with which to change the converted one's defaults.
  std::vector<Assumption> unlisted;
  read_offers({Fields(converted, "the cost script's config"), options.config_path, unlisted},
              options.hardware, config);
}

void warn_of_mixed_precision(CostConfig& config) {
  const Offer* first = nullptr;
  for (const Offer& offer : config.offers) {
    if (!offer.result || offer.precision_name().empty()) continue;
    if (first == nullptr) first = &offer;
    if (offer.precision_name() == first->precision_name()) continue;
    config.warnings.push_back(fmt::format("{} is in {} and {} in {}", offer.rate.file, offer.precision_name(),
                                          first->rate.file, first->precision_name()));
  }
}

std::vector<std::filesystem::path> convergence_files(const ConfigObject& config) {
  const Json* given = config.find("convergence");
  if (given == nullptr) return {};
  if (given->is_string()) return {config.file_named(given->get<std::string>())};
  std::vector<std::filesystem::path> files;
  for (const std::string& name : config.texts("convergence")) files.push_back(config.file_named(name));
  if (files.empty()) config.refuse("convergence", "name a file, or leave the key out");
  return files;
}

}  // namespace

std::vector<std::filesystem::path> files_named_by(const Json& config,
                                                  const std::filesystem::path& config_path) {
  std::vector<std::filesystem::path> files;
  const auto search = [&](const auto& self, const Json& json, bool names_files) -> void {
    if (names_files && json.is_string()) files.push_back(beside_config(config_path, json.get<std::string>()));
    if (!json.is_structured()) return;
    for (const auto& item : json.items()) {
      const std::string& key = item.key();
      self(self, item.value(),
           names_files || key == "result" || key == "model" || key.starts_with("convergence"));
    }
  };
  search(search, config, false);
  return files;
}

CostConfig read_cost_config(const Json& json, const ConfigOptions& options) {
  CostConfig config;
  const std::string source =
      options.config_path.empty() ? "the default config" : options.config_path.string();
  const ConfigObject object(Fields(json, source), options.config_path, config.assumed);
  if (json.contains("offers")) {
    read_offers(object, options.hardware, config);
  } else {
    read_script_offers(object, options, config);
  }
  config.workload = read_workload(object, options.workload, config.offers);
  if (config.workload.is_slice())
    config.warnings.push_back(
        fmt::format("these are the costs of {}, not of the whole model", config.workload.label()));
  warn_of_mixed_precision(config);
  fit_offers_to_job(config);
  config.convergence = judge_convergence(
      options.convergence.empty() ? convergence_files(object) : options.convergence, config.warnings);
  return config;
}

}  // namespace accelbench::cost
