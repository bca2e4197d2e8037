#include "analysis/cost/config.hpp"

#include <algorithm>

#include "analysis/cost/job_fit.hpp"
#include "analysis/cost/offer_config.hpp"
#include "analysis/cost/script.hpp"
#include "util/limits.hpp"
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
std::vector<OfferEntry> read_offers(const ConfigObject& object, const HardwareTable& hardware,
                                    CostConfig& config) {
  object.allow_only(with_common_keys({"training_tokens", "baseline"}), "a config with offers");
  config.volume = read_volume(object);
  std::vector<OfferEntry> entries;
  std::vector<std::string> names;
  for (const Fields& item : object.objects("offers")) {
    const std::string& name =
        entries.emplace_back(read_offer(object.with(item), config.volume.unit, hardware)).offer.name;
    if (std::ranges::find(names, name) != names.end()) item.refuse("name", "another offer has that name");
    names.push_back(name);
    if (names.size() > limits::kChoices)
      limits::refuse_count("the cost config", "the number of offers", limits::kChoices);
  }
  if (entries.empty()) object.refuse("offers", "it needs at least one offer");
  config.baseline = object.index_or("baseline", names, 0);
  return entries;
}

std::vector<OfferEntry> read_script_offers(const ConfigObject& script, const ConfigOptions& options,
                                           CostConfig& config) {
  script.allow_only(with_common_keys(script_offer_keys()), "a config without offers");
  const Json converted = convert_script_config(script);
  config.has_script_keys = true;
  config.uses_examples = !config.assumed.empty();
  // The script's config has no keys with which to change the converted one's defaults.
  std::vector<Assumption> unlisted;
  return read_offers({Fields(converted, "the cost script's config"), options.config_path, unlisted},
                     options.hardware, config);
}

std::vector<std::string> warnings_about(const OfferEntry& entry, const Workload& workload) {
  const Rate& rate = entry.offer.rate;
  std::vector<std::string> warnings = entry.file ? entry.file->result.warnings : std::vector<std::string>();
  if (rate.is_above_ceiling()) {
    warnings.push_back(fmt::format(
        "its {} {} samples/s is above the ceiling of {} for {} at {} tokens and the {} peak",
        name_of(rate.source), human_rate(*rate.samples_per_s), human_rate(*rate.ceiling_samples_per_s),
        workload.model->label(), *workload.seq_len, entry.peak->format));
  }
  if (!entry.file) {
    const char* unchecked = workload.model ? ", and has no known peak to be held against"
                                           : "; name the model to hold it against the ceiling";
    warnings.push_back(
        fmt::format("its rate is stated, not measured{}", rate.ceiling_samples_per_s ? "" : unchecked));
    return warnings;
  }
  if (entry.offer.devices != rate.devices) {
    warnings.push_back(fmt::format("its rate was {} on {} and is priced on {} devices, each at {} of it",
                                   name_of(rate.source), *rate.devices, entry.offer.devices,
                                   percent(entry.offer.scaling_efficiency, 1)));
  }
  const double padding = 1 - entry.file->real_share;
  if (padding > kNotablePadding)
    warnings.push_back(percent(padding, 1) + " of its samples was padding, which its tokens leave out");
  return warnings;
}

void warn_of_mixed_precision(const std::vector<const RateFile*>& files, std::vector<std::string>& warnings) {
  for (const RateFile* file : files) {
    const RateFile& first = *files.front();
    if (!first.precision() || !file->precision() || first.precision() == file->precision()) continue;
    warnings.push_back(fmt::format("{} is in {} and {} in {}", file->rate.file, file->result.precision(),
                                   first.rate.file, first.result.precision()));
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
  std::vector<OfferEntry> entries = json.contains("offers") ? read_offers(object, options.hardware, config)
                                                            : read_script_offers(object, options, config);
  std::vector<const RateFile*> files;
  for (const OfferEntry& entry : entries) {
    if (entry.file) files.push_back(&*entry.file);
  }
  config.workload = read_workload(object, options.workload, files);
  if (config.workload.is_slice())
    config.warnings.push_back(
        fmt::format("these are the costs of {}, not of the whole model", config.workload.model->label()));
  warn_of_mixed_precision(files, config.warnings);

  fit_rates_to_job(entries, config);
  for (const OfferEntry& entry : entries) {
    require_room(entry, config.workload);
    for (const std::string& warning : warnings_about(entry, config.workload))
      config.warnings.push_back(fmt::format("{}: {}", entry.offer.name, warning));
    config.offers.push_back(entry.offer);
  }
  config.convergence = judge_convergence(
      options.convergence.empty() ? convergence_files(object) : options.convergence, config.warnings);
  return config;
}

}  // namespace accelbench::cost
