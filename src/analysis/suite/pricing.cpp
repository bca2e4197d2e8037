// Rates of tokens, as tokens/s for each dollar an hour.
#include <re2/re2.h>

#include "analysis/suite/run_cases.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

/// Nothing unless the row's figure is plainly tokens a second, of one device or of all of them.
std::optional<double> tokens_per_device(const Row& row) {
  static const RE2 kMadRate("throughput (tot|gen|prompt)");
  static const RE2 kRate(
      "(?:(?:train|training|total|input|output|prompt|prefill|decode|gen|generation|mean|avg|median|"
      "throughput) )*(?:toks?|tokens?) (?:per )?(?:s|sec|second)( (?:per )?(?:gpu|accelerator|device))?");
  const std::string metric = metric_words(cell(row, "metric"));
  const std::string unit = metric_words(cell(row, "unit"));
  const bool is_mad_rate = RE2::FullMatch(metric, kMadRate);
  std::string per_device;
  const bool is_rate = is_mad_rate || metric == "throughput"
                           ? RE2::FullMatch(unit, kRate, &per_device) || (is_mad_rate && unit.empty())
                           : RE2::FullMatch(metric, kRate, &per_device);
  // MAD's vLLM script is given the whole node, and says in `tp` how much of it a row used.
  const std::optional<double> devices =
      !per_device.empty() ? 1 : number_in(row, is_mad_rate && number_in(row, "tp") ? "tp" : "n_gpus");
  const std::optional<double> figure = number_in(row);
  if (!is_rate || !figure || devices < 1.0) return std::nullopt;
  return *figure / *devices;
}

}  // namespace

void add_prices(CsvTable& measured, double hourly_cost) {
  measured.add_columns({"hourly_cost", kPricedRate});
  for (Row& row : measured.rows) {
    const std::optional<double> rate = is_success(row) ? tokens_per_device(row) : std::nullopt;
    row["hourly_cost"] = rate ? fmt::format("{}", hourly_cost) : "";
    row[kPricedRate] = rate ? significant(*rate / hourly_cost, 9) : "";
  }
}

}  // namespace accelbench::suite
