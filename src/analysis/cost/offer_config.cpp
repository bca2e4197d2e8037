#include "analysis/cost/offer_config.hpp"

#include <algorithm>

#include "accelbench/error.hpp"
#include "analysis/cost/terms.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

std::optional<Accelerator> datasheet_of(const std::string& name, const HardwareTable& hardware) {
  try {
    return hardware.named(name);
  } catch (const BadInput&) {
    return std::nullopt;  // a CPU, or a device that only its driver knows
  }
}

void read_file_rate(const ConfigObject& config, Unit unit, OfferEntry& entry) {
  const RateFile& file = entry.file.emplace(read_rate_file(config.file_named(*config.text("result")), unit));
  const std::string path = file.rate.file.string();
  if (lowercase(config.text("accelerator").value_or(file.accelerator)) != lowercase(file.accelerator))
    config.refuse("accelerator", fmt::format("{} is of {}", path, in_quotes(file.accelerator)));
  if (config.find("precision") != nullptr)
    config.refuse("precision", "it is for a stated rate, not for " + path);
  entry.offer.rate = file.rate;
  entry.offer.rate.devices = file.devices;
  if (file.precision) entry.offer.precision = name_of(*file.precision);
  entry.offer.accelerator = lowercase(file.accelerator);
}

void read_stated_rate(const ConfigObject& config, const HardwareTable& hardware, OfferEntry& entry) {
  Offer& offer = entry.offer;
  offer.rate.samples_per_s = config.positive(rate_key(Unit::samples));
  offer.rate.tokens_per_s = config.positive(rate_key(Unit::tokens));
  offer.accelerator = lowercase(config.text("accelerator").value_or(""));
  if (offer.accelerator.empty() && datasheet_of(offer.name, hardware)) {
    offer.accelerator = lowercase(offer.name);
    config.assume("accelerator", offer.accelerator);
  }
  if (offer.accelerator.empty() || offer.accelerator == "cpu") {
    if (config.find("precision") != nullptr)
      config.refuse("precision", "it needs an accelerator with a known peak");
    return;
  }
  const std::optional<Accelerator> datasheet = datasheet_of(offer.accelerator, hardware);
  if (!datasheet)
    config.refuse("accelerator",
                  "it is not in the hardware table; add it with --hardware, or leave the key out");
  const Precision precision = config.choice_or("precision", Precision::bf16);
  if (config.find("precision") != nullptr) offer.precision = name_of(precision);
  entry.peak = peak_for(datasheet, precision);
}

}  // namespace

OfferEntry read_offer(const ConfigObject& config, Unit unit, const HardwareTable& hardware) {
  const std::vector<std::string> sources{"result", rate_key(Unit::samples), rate_key(Unit::tokens)};
  config.allow_only({"name", sources[0], sources[1], sources[2], "accelerator", "precision", "devices",
                     "devices_per_node", "scaling_efficiency", "pricing", "extras"},
                    "an offer");
  OfferEntry entry{.offer = {.name = config.required("name", config.text("name"))}};
  Offer& offer = entry.offer;
  if (trimmed(offer.name).empty()) config.refuse("name", "it must not be empty");
  if (std::ranges::count_if(sources, [&](const std::string& key) { return config.find(key) != nullptr; }) !=
      1)
    config.refuse("name", "this offer needs exactly one of " + join(sources));
  if (config.find("result") != nullptr) {
    read_file_rate(config, unit, entry);
  } else {
    read_stated_rate(config, hardware, entry);
  }

  const std::optional<Accelerator> datasheet = datasheet_of(offer.accelerator, hardware);
  if (offer.rate.source == RateSource::projected)
    entry.peak = peak_for(datasheet, entry.file->precision.value_or(Precision::bf16));
  if (entry.file) entry.memory_bytes = entry.file->memory_bytes;
  if (datasheet) entry.memory_bytes = datasheet->memory_gib * 0x1p30;
  std::optional<double> known_devices;
  if (entry.file) known_devices = static_cast<double>(entry.file->devices);
  offer.devices = static_cast<int64_t>(config.within_or("devices", Range::count, known_devices));
  offer.devices_per_node = static_cast<int64_t>(config.within_or("devices_per_node", Range::count, 1));
  offer.scaling_efficiency = config.within_or("scaling_efficiency", Range::efficiency, 1);

  KnownTerms known = entry.file ? entry.file->known : KnownTerms();
  if (datasheet) known.watts = datasheet->watts;
  read_terms(config, known, offer);
  return entry;
}

std::vector<std::string> script_offer_keys() {
  return {"h100_hourly_cost", "mi300x_hourly_cost", "h100_throughput", "mi300x_throughput",
          "num_accelerators", "migration_cost",     "validation_cost"};
}

std::vector<OfferEntry> read_script_offers(const ConfigObject& config, const HardwareTable& hardware) {
  const auto devices = static_cast<int64_t>(config.within_or("num_accelerators", Range::count, 8));
  const auto read = [&](const std::string& name, double hourly_cost, double samples_per_s) {
    OfferEntry entry{.offer = {.name = name, .accelerator = name, .devices = devices},
                     .peak = peak_for(hardware.named(name), Precision::bf16),
                     .memory_bytes = hardware.named(name).memory_gib * 0x1p30};
    entry.offer.terms.hourly_cost = config.within_or(name + "_hourly_cost", Range::positive, hourly_cost);
    entry.offer.rate.samples_per_s = config.within_or(name + "_throughput", Range::positive, samples_per_s);
    return entry;
  };
  std::vector<OfferEntry> entries{read("h100", 4.12, 12.4), read("mi300x", 3.89, 15.1)};
  Terms& newcomer = entries.back().offer.terms;
  newcomer.migration_cost = config.within_or("migration_cost", Range::not_negative, 42'000);
  newcomer.validation_cost = config.within_or("validation_cost", Range::not_negative, 18'000);
  return entries;
}

}  // namespace accelbench::cost
