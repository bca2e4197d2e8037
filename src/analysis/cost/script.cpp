#include "analysis/cost/script.hpp"

#include "util/text.hpp"

namespace accelbench::cost {
namespace {

/// As Python's round(value, 2), which rounds the exact binary value.
double two_decimals(double value) { return *parse_double(fmt::format("{:.2f}", value)); }

Json script_breakdown(const char* type, const OfferCost& offer) {
  return {{"accelerator_type", type},
          {"total_hours", two_decimals(*offer.wall_hours)},
          {"accelerator_cost", two_decimals(offer.breakdown.accelerators)},
          {"migration_cost", two_decimals(offer.breakdown.migration)},
          {"validation_cost", two_decimals(offer.breakdown.validation)},
          {"total_cost", two_decimals(offer.total_cost)}};
}

}  // namespace

std::vector<std::string> script_offer_keys() {
  return {"h100_hourly_cost", "mi300x_hourly_cost", "h100_throughput", "mi300x_throughput",
          "num_accelerators", "migration_cost",     "validation_cost"};
}

Json convert_script_config(const ConfigObject& script) {
  Json config{{"training_samples", script.number_or("training_samples", Range::positive, 1.2e9)},
              {"num_epochs", script.number_or("num_epochs", Range::positive, 10)}};
  const double devices = script.number_or("num_accelerators", Range::count, 8);
  const auto offer = [&](const std::string& name, double hourly_cost, double samples_per_s) {
    return Json{
        {"name", name},
        {"devices", devices},
        {"pricing", {{"hourly_cost", script.number_or(name + "_hourly_cost", Range::positive, hourly_cost)}}},
        {rate_key(Unit::samples), script.number_or(name + "_throughput", Range::positive, samples_per_s)}};
  };
  config["offers"] = {offer("h100", 4.12, 12.4), offer("mi300x", 3.89, 15.1)};
  config["offers"][1]["extras"] = {
      {"migration_cost", script.number_or("migration_cost", Range::not_negative, 42'000)},
      {"validation_cost", script.number_or("validation_cost", Range::not_negative, 18'000)}};
  return config;
}

std::vector<std::string> example_rates(const std::vector<Assumption>& assumed) {
  std::vector<std::string> keys;
  for (const Assumption& assumption : assumed) {
    if (assumption.key.ends_with("_throughput")) keys.push_back(assumption.key);
  }
  return keys;
}

Json script_output(const OfferCost& h100, const OfferCost& mi300x) {
  return {{"h100_cost_breakdown", script_breakdown("NVIDIA H100", h100)},
          {"mi300x_cost_breakdown", script_breakdown("AMD MI300X", mi300x)},
          {"comparison",
           {{"h100_total", two_decimals(h100.total_cost)},
            {"mi300x_total", two_decimals(mi300x.total_cost)},
            {"savings_usd", two_decimals(mi300x.versus_baseline->savings_usd)},
            {"savings_pct", two_decimals(mi300x.versus_baseline->savings_pct)},
            {"h100_hours", two_decimals(*h100.wall_hours)},
            {"mi300x_hours", two_decimals(*mi300x.wall_hours)}}}};
}

}  // namespace accelbench::cost
