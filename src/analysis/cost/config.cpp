#include "analysis/cost/config.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/cost/script.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

std::vector<std::string> with_common_keys(std::vector<std::string> keys) {
  keys.insert(keys.end(), {"offers", "training_samples", "num_epochs", "model", "seq_len", "lora", "layers",
                           "convergence"});
  return keys;
}

/// Offers that took one name from their results go by their files instead, then with a folder, then a number.
void require_distinct_names(const std::vector<Fields>& items, std::vector<Offer>& offers) {
  const auto rename_namesakes = [&](const auto& name_for) {
    std::map<std::string, int> uses;
    for (const Offer& offer : offers) ++uses[offer.name];
    for (size_t i = 0; i < offers.size(); ++i) {
      if (uses[offers[i].name] == 1 || items[i].find("name") != nullptr) continue;
      const Json& file = *items[i].find(items[i].find("result") != nullptr ? "result" : "serving");
      offers[i].name =
          name_for(std::filesystem::path((file.is_array() ? file[0] : file).get<std::string>()), i);
    }
  };
  using Path = const std::filesystem::path&;
  rename_namesakes([](Path file, size_t) { return file.stem().string(); });
  rename_namesakes([](Path file, size_t) { return (file.parent_path().filename() / file.stem()).string(); });
  rename_namesakes([](Path file, size_t i) { return fmt::format("{} ({})", file.stem().string(), i + 1); });
  std::set<std::string> names;
  for (size_t i = 0; i < offers.size(); ++i) {
    if (!names.insert(offers[i].name).second) items[i].refuse("name", "another offer has that name");
  }
}

/// Also fills the demand and the baseline.
void read_offers(const ConfigObject& object, const HardwareTable& hardware, CostConfig& config) {
  object.allow_only(with_common_keys({"training_tokens", "runs_per_month", "serving", "baseline"}),
                    "a config with offers");
  read_demand(object, config);
  const std::vector<Fields> items = object.objects("offers");
  if (items.empty()) object.refuse("offers", "it needs at least one offer");
  if (items.size() > limits::kChoices)
    limits::refuse_count("the cost config", "the number of offers", limits::kChoices);
  std::vector<std::vector<serving::Results>> served;
  for (const Fields& item : items) {
    served.push_back(read_serving_files(object.with(item), config.demand));
    config.offers.push_back(read_offer(object.with(item), served.back(), config.demand, hardware));
  }
  require_distinct_names(items, config.offers);
  require_like_measures(config.offers);
  if (config.demand.serves()) choose_serving_points(object.with(object.part("serving")), served, config);
  if (std::ranges::count(config.excluded, object.text("baseline").value_or(""), &ExcludedOffer::name) > 0)
    object.refuse("baseline", "that offer does not meet the latency limit, so it has no total");
  std::vector<std::string> names(config.offers.size());
  std::ranges::transform(config.offers, names.begin(), &Offer::name);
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
           names_files || key == "result" || key == "model" || key == "serving" ||
               key.starts_with("convergence"));
    }
  };
  search(search, config, false);
  return files;
}

CostConfig read_cost_config(const Json& json, const ConfigOptions& options) {
  CostConfig config;
  const std::string source = options.config_path.empty() ? options.source : options.config_path.string();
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
  if (config.demand.tunes()) fit_offers_to_job(config);
  config.convergence = judge_convergence(
      options.convergence.empty() ? object.files_under("convergence") : options.convergence, config.warnings);
  return config;
}

}  // namespace accelbench::cost
