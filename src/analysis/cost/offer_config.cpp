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
  Offer& offer = entry.offer;
  offer.rate = file.rate;
  offer.accelerator = lowercase(file.result.accelerator);
  if (file.precision()) offer.precision = file.result.precision();
  if (lowercase(config.text("accelerator").value_or(offer.accelerator)) != offer.accelerator)
    config.refuse("accelerator",
                  fmt::format("{} is of {}", offer.rate.file, in_quotes(file.result.accelerator)));
  if (config.find("precision") != nullptr)
    config.refuse("precision", "it is for a stated rate, not for " + offer.rate.file);
  // A CPU's ranks share their memory.
  if (offer.accelerator != "cpu") entry.memory_bytes = file.result.environment.number("device_memory_bytes");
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
    entry.peak = peak_for(datasheet, entry.file->precision().value_or(Precision::bf16));
  if (datasheet) entry.memory_bytes = datasheet->memory_gib * 0x1p30;
  offer.devices = static_cast<int64_t>(config.number_or("devices", Range::count, offer.rate.devices));
  offer.devices_per_node = static_cast<int64_t>(config.number_or("devices_per_node", Range::count, 1));
  offer.scaling_efficiency = config.number_or("scaling_efficiency", Range::efficiency, 1);

  Terms known;
  if (entry.file && entry.file->result.checkpoints) {
    const recorded::Checkpoints& measured = *entry.file->result.checkpoints;
    known.restore_seconds = measured.restore_seconds.value_or(0);
    // An expected total depends on the mean, slow saves included.
    if (!measured.saves.empty()) known.checkpoint_seconds = mean(measured.save_seconds());
  }
  if (datasheet) known.watts = datasheet->watts.value_or(0);
  read_terms(config, known, offer);
  return entry;
}

}  // namespace accelbench::cost
