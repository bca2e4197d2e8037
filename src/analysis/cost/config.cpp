#include "analysis/cost/config.hpp"

#include <algorithm>

#include "analysis/cost/job_fit.hpp"
#include "analysis/cost/offer_config.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

void check_keys(const ConfigObject& config, bool is_script_config) {
  std::vector<std::string> keys =
      is_script_config ? script_offer_keys() : std::vector<std::string>{"training_tokens", "baseline"};
  keys.insert(keys.end(), {"offers", "training_samples", "num_epochs", "model", "seq_len", "lora", "layers",
                           "convergence"});
  config.allow_only(keys, is_script_config ? "a config without offers" : "a config with offers");
}

Volume read_volume(const ConfigObject& config, bool is_script_config) {
  if (is_script_config) {
    const double samples = config.within_or("training_samples", Range::positive, 1.2e9);
    return {samples * config.within_or("num_epochs", Range::positive, 10), Unit::samples};
  }
  const std::optional<double> samples = config.positive("training_samples");
  const std::optional<double> tokens = config.positive("training_tokens");
  if (samples.has_value() == tokens.has_value())
    config.refuse("training_samples", "give either it or training_tokens");
  const Volume epoch = samples ? Volume{*samples, Unit::samples} : Volume{*tokens, Unit::tokens};
  return epoch.times(config.within_or("num_epochs", Range::positive, 1));
}

std::vector<OfferEntry> read_offers(const ConfigObject& config, const HardwareTable& hardware, Study& study) {
  std::vector<OfferEntry> entries;
  std::vector<std::string> names;
  for (const ConfigObject& item : config.children("offers")) {
    const std::string& name = entries.emplace_back(read_offer(item, study.volume.unit, hardware)).offer.name;
    if (std::ranges::find(names, name) != names.end()) item.refuse("name", "another offer has that name");
    names.push_back(name);
    if (names.size() > limits::kChoices)
      limits::refuse_count("the cost config", "the number of offers", limits::kChoices);
  }
  if (entries.empty()) config.refuse("offers", "it needs at least one offer");
  study.baseline = config.index_among("baseline", names, 0);
  return entries;
}

std::vector<std::string> doubts_about(const OfferEntry& entry, const Subject& subject) {
  const Rate& rate = entry.offer.rate;
  std::vector<std::string> doubts = entry.file ? entry.file->doubts : std::vector<std::string>();
  if (rate.is_above_ceiling()) {
    doubts.push_back(fmt::format(
        "its {} {} samples/s is above the ceiling of {} for {} at {} tokens and the {} peak",
        name_of(rate.source), human_rate(*rate.samples_per_s), human_rate(*rate.ceiling_samples_per_s),
        *subject.label, *subject.seq_len, entry.peak->format));
  }
  if (!entry.file) {
    doubts.push_back(fmt::format("its rate is stated, not measured{}",
                                 rate.ceiling_samples_per_s ? ""
                                 : subject.shape            ? ", and has no known peak to be held against"
                                                 : "; name the model to hold it against the ceiling"));
    return doubts;
  }
  if (entry.offer.devices != entry.file->devices) {
    doubts.push_back(fmt::format("its rate was {} on {} and is priced on {} devices, each at {} of it",
                                 name_of(rate.source), entry.file->devices, entry.offer.devices,
                                 percent(entry.offer.scaling_efficiency, 1)));
  }
  const double padding = 1 - entry.file->real_share;
  if (padding > kNotablePadding)
    doubts.push_back(percent(padding, 1) + " of its samples was padding, which its tokens leave out");
  return doubts;
}

void warn_of_mixed_precision(const std::vector<const RateFile*>& files, Study& study) {
  for (const RateFile* file : files) {
    const RateFile& first = *files.front();
    if (!first.precision || !file->precision || first.precision == file->precision) continue;
    study.warnings.push_back(fmt::format("{} is in {} and {} in {}", file->rate.file.string(),
                                         name_of(*file->precision), first.rate.file.string(),
                                         name_of(*first.precision)));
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

Study read_study(const Json& json, const StudyOptions& options) {
  Study study{.is_script_config = !json.contains("offers")};
  const ConfigObject config(json, options.config_path, study.assumed);
  check_keys(config, study.is_script_config);
  study.volume = read_volume(config, study.is_script_config);
  std::vector<OfferEntry> entries = study.is_script_config ? read_script_offers(config, options.hardware)
                                                           : read_offers(config, options.hardware, study);
  study.uses_examples = study.is_script_config && !study.assumed.empty();
  for (const Assumption& assumed : study.assumed) {
    if (assumed.key.ends_with("_throughput")) study.missing_rates.push_back(assumed.key);
  }
  std::vector<const RateFile*> files;
  for (const OfferEntry& entry : entries) {
    if (entry.file) files.push_back(&*entry.file);
  }
  study.subject = settle_subject(config, options.subject, files);
  if (study.subject.is_slice)
    study.warnings.push_back(
        fmt::format("these are the costs of {}, not of the whole model", *study.subject.label));
  warn_of_mixed_precision(files, study);

  fit_rates_to_job(entries, study);
  for (const OfferEntry& entry : entries) {
    require_room(entry, study.subject);
    for (const std::string& doubt : doubts_about(entry, study.subject))
      study.warnings.push_back(fmt::format("{}: {}", entry.offer.name, doubt));
    study.offers.push_back(entry.offer);
  }
  study.convergence =
      judge_convergence(options.convergence.empty() ? convergence_files(config) : options.convergence);
  study.warnings.insert(study.warnings.end(), study.convergence.warnings.begin(),
                        study.convergence.warnings.end());
  return study;
}

}  // namespace accelbench::cost
