// What a config asks to have tuned and served.
#include "analysis/cost/config.hpp"

namespace accelbench::cost {
namespace {

Volume read_volume(const ConfigObject& object) {
  const std::optional<double> samples = object.positive("training_samples");
  const std::optional<double> tokens = object.positive("training_tokens");
  if (!samples && !tokens && object.find("serving") != nullptr) {
    for (const char* key : {"runs_per_month", "num_epochs", "model", "seq_len", "lora", "layers"}) {
      if (object.find(key) != nullptr) object.refuse(key, "it needs training_tokens or training_samples");
    }
    return {0, Unit::tokens};
  }
  if (samples.has_value() == tokens.has_value())
    object.refuse("training_samples", "give either it or training_tokens");
  const double epochs = object.number_or("num_epochs", Range::positive, 1);
  return samples ? Volume{*samples * epochs, Unit::samples} : Volume{*tokens * epochs, Unit::tokens};
}

void read_serving_demand(const ConfigObject& object, CostConfig& config) {
  object.allow_only({"output_tokens_per_month", "output_tokens", "always_on", "peak_to_mean", "max_ttft_ms",
                     "max_tpot_ms", "statistic", "scenario", "precision", "input_len", "output_len", "depth"},
                    "serving");
  config.limit = {object.positive("max_ttft_ms"), object.positive("max_tpot_ms"),
                  object.choice<serving::Statistic>("statistic").value_or(serving::Statistic::median)};
  Demand& demand = config.demand;
  const std::optional<double> monthly = object.positive("output_tokens_per_month");
  if (monthly && object.find("output_tokens") != nullptr)
    object.refuse("output_tokens", "give either it or output_tokens_per_month");
  if (!monthly) {
    if (demand.tunes()) object.refuse("output_tokens_per_month", "serving beside tuning needs it");
    for (const char* key : {"always_on", "peak_to_mean"}) {
      if (object.find(key) != nullptr) object.refuse(key, "it needs output_tokens_per_month");
    }
    demand.output_tokens = object.number_or("output_tokens", Range::positive, 1e6);
    return;
  }
  demand.is_year = true;
  demand.output_tokens = *monthly * kMonthsPerYear;
  if (object.find("always_on") == nullptr) object.assume("always_on", true);
  demand.is_always_on = object.boolean("always_on").value_or(true);
  if (demand.is_always_on) {
    demand.peak_to_mean = object.number_or("peak_to_mean", Range::one_or_more, 1);
  } else if (object.find("peak_to_mean") != nullptr) {
    object.refuse("peak_to_mean", "it is for replicas that are always on");
  }
}

}  // namespace

void read_demand(const ConfigObject& object, CostConfig& config) {
  Demand& demand = config.demand;
  demand.run = read_volume(object);
  if (const std::optional<Fields> serving = object.object("serving"))
    read_serving_demand(object.with(*serving), config);
  if (const std::optional<double> runs = object.positive("runs_per_month")) {
    demand.is_year = true;
    demand.runs = *runs * kMonthsPerYear;
  } else if (demand.is_year && demand.tunes()) {
    object.refuse("runs_per_month", "a year of tuning and serving needs it");
  }
}

}  // namespace accelbench::cost
