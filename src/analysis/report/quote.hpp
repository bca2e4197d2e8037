// An output of `cost`, as far as the page shows it. docs/cost.md has the keys.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"
#include "result/statistics.hpp"
#include "util/fields.hpp"

namespace accelbench::report {

inline constexpr std::array kCostParts{"Accelerators",        "Power", "Migration, validation, engineering",
                                       "Storage and network", "Queue", "Contingency"};

/// Against the baseline offer.
struct Saving {
  double usd;
  std::optional<Interval> interval;
  std::optional<double> break_even_samples;
  std::optional<double> break_even_tokens;
  std::string cheaper;  ///< above or below that size
  std::optional<double> break_even_hourly_cost;
  std::optional<double> break_even_purchase_cost;
  std::optional<double> payback_hours;
};

/// What `cost` had to assume.
struct Defaults {
  std::vector<std::string> zeros;   ///< keys
  std::vector<std::string> others;  ///< each as "key = value"
};

struct QuotedOffer {
  std::string name;
  std::string pricing;
  std::optional<int64_t> billed_devices;
  std::string rate_source;  ///< measured, projected or stated
  std::string rate_file;
  double total_cost;
  std::optional<Interval> interval;
  std::array<double, kCostParts.size()> parts;
  std::optional<double> wall_hours;
  std::optional<double> cost_per_million_tokens;
  std::optional<double> cost_per_million_samples;
  std::optional<double> break_even_use;
  std::optional<Saving> saving;
  Defaults defaults;
};

struct Lever {
  std::string input;
  double swing_usd;
  bool changes_cheapest;
};

struct Quote {
  std::string file;
  std::string verdict;
  std::string reason;
  std::string recommended;
  std::string baseline;
  std::optional<Verdict> convergence;  ///< the verdict that `cost` was given
  std::vector<Platform> checked;       ///< those of the runs behind that verdict
  std::vector<Platform> unchecked;     ///< those of the cheapest offers that none of the runs covers
  std::vector<std::string> qualifications;
  std::string model;
  std::optional<double> samples;
  std::optional<double> tokens;
  std::vector<QuotedOffer> offers;
  std::vector<Lever> levers;  ///< the weightiest first
  Defaults defaults;          ///< the job's
  bool has_default_price = false;
  std::vector<std::string> warnings;
};

/// A recommendation that `cost` would no longer make is withdrawn. Throws BadInput.
Quote read_quote(const Fields& fields, const std::string& file);

}  // namespace accelbench::report
