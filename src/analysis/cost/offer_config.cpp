// An offer as a config gives it, before it is held against the job.
#include <algorithm>

#include "analysis/cost/config.hpp"
#include "analysis/cost/terms.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

/// Whether the two are known to be different devices.
bool are_unlike(const std::optional<Accelerator>& a, const std::optional<Accelerator>& b) {
  return a && b && a->name != b->name && (a->family.empty() || a->family != b->family);
}

/// The offer is of the accelerator that served, and takes its name from there if it has none.
void match_serving(const ConfigObject& config, const serving::Results& served, const HardwareTable& hardware,
                   Offer& offer) {
  const std::string accelerator = lowercase(served.accelerator);
  const std::optional<Accelerator> datasheet = datasheet_of(accelerator, hardware);
  const bool is_one_a_cpu = (accelerator == "cpu" && datasheet_of(offer.accelerator, hardware)) ||
                            (offer.accelerator == "cpu" && datasheet);
  if (is_one_a_cpu || are_unlike(datasheet_of(offer.accelerator, hardware), datasheet) ||
      are_unlike(datasheet_of(offer.name, hardware), datasheet))
    config.refuse("serving",
                  fmt::format("{} is of {}, and the offer is not", served.name, in_quotes(accelerator)));
  if (offer.accelerator.empty()) offer.accelerator = accelerator;
  if (offer.name.empty()) offer.name = served.label;
}

}  // namespace

Offer read_offer(const ConfigObject& config, const std::vector<serving::Results>& served,
                 const Demand& demand, const HardwareTable& hardware) {
  std::vector<std::string> keys{"name",    "serving", "accelerator", "devices", "devices_per_node",
                                "pricing", "extras"};
  if (demand.tunes()) {
    std::ranges::copy(rate_sources(), std::back_inserter(keys));
    keys.insert(keys.end(),
                {"precision", "scaling_efficiency", "log_devices", "log_global_batch", "network", "row"});
  }
  config.allow_only(keys, demand.tunes() ? "an offer" : "an offer in a config with no training_tokens");
  Offer offer{.name = config.text("name").value_or("")};
  if (config.find("name") != nullptr && trimmed(offer.name).empty())
    config.refuse("name", "it must not be empty");
  if (demand.tunes()) {
    read_tuning_rate(config, demand.run.unit, hardware, offer);
  } else {
    offer.rate.source = RateSource::measured;
    offer.accelerator = lowercase(config.text("accelerator").value_or(""));
  }
  if (offer.name.empty() && offer.result) offer.name = offer.result->label;
  for (const serving::Results& results : served) match_serving(config, results, hardware, offer);
  if (offer.name.empty()) {
    const std::filesystem::path file =
        offer.rate.file.empty() && !served.empty() ? served[0].name : offer.rate.file;
    if (file.empty()) config.refuse("name", "it is required");
    offer.name = offer.accelerator.empty() ? file.stem().string() : offer.accelerator;
  }

  const std::optional<Accelerator> datasheet = datasheet_of(offer.accelerator, hardware);
  if (offer.result && are_unlike(datasheet_of(offer.name, hardware), datasheet))
    config.refuse("name", fmt::format("its result is of {}; name the right file, or rename the offer",
                                      datasheet->name));
  if (offer.rate.source != RateSource::measured || !offer.result)
    offer.peak = peak_for(datasheet, offer.precision.value_or(Precision::bf16));
  if (datasheet) offer.memory_bytes = datasheet->memory_gib * 0x1p30;
  if (offer.rate.quoted_mfu && !offer.peak)
    config.refuse("mfu", "it needs an accelerator whose peak is known in the offer's precision");
  // Without tuning or a number of its own, the offer is one replica.
  if (demand.tunes() || config.find("devices") != nullptr) {
    offer.devices = static_cast<int64_t>(config.number_or("devices", Range::count, offer.rate.devices));
  } else {
    offer.devices = 0;
  }
  if (const std::optional<double> hours = offer.rate.quoted_hours) {
    (demand.run.unit == Unit::tokens ? offer.rate.tokens_per_s : offer.rate.samples_per_s) =
        demand.run.amount / (*hours * kSecondsPerHour * static_cast<double>(offer.devices));
  }
  offer.devices_per_node = static_cast<int64_t>(config.number_or("devices_per_node", Range::count, 1));
  if (demand.tunes() && !offer.rate.quoted_hours)
    offer.scaling_efficiency = config.number_or("scaling_efficiency", Range::efficiency, 1);

  Terms known;
  if (offer.result && offer.result->checkpoints) {
    const recorded::Checkpoints& measured = *offer.result->checkpoints;
    known.restore_seconds = measured.restore_seconds.value_or(0);
    // An expected total depends on the mean, slow saves included.
    if (!measured.saves.empty()) known.checkpoint_seconds = mean(measured.save_seconds());
  }
  if (datasheet) known.watts = datasheet->watts.value_or(0);
  read_terms(config, known, demand, offer);
  return offer;
}

}  // namespace accelbench::cost
