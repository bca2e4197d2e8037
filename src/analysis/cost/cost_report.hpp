// What `cost` concludes. Its JSON, its table and the page of `report` are all made from this.
#pragma once

#include "accelbench/error.hpp"
#include "analysis/compare/comparison.hpp"
#include "analysis/cost/bill.hpp"

namespace accelbench {
namespace cost {

enum class Advice { recommended, too_close, single_offer, withheld };
enum class Side { above, below };

struct Assumption {
  std::string key;  ///< with dots between the keys
  Json value;
};

struct ConvergenceGate {
  std::optional<Verdict> verdict;  ///< the worst; nothing if there were no files
  std::string reason = "no convergence results were given";
  std::vector<std::string> files;
  std::vector<Platform> platforms;  ///< of the runs
  std::vector<Platform> unchecked;  ///< those of the offers in the verdict that none of the runs covers
  /// The worst on task scores alone. Unless it is a pass, it counts in `verdict`.
  std::optional<Verdict> scores;
  std::vector<std::string> models;  ///< of the runs, where they are known
};

inline constexpr double kSensitivityStep = 0.1;

struct Sensitivity {
  std::optional<std::string> offer;  ///< nothing for the amount of work
  std::string input;
  double swing = 0;  ///< in dollars
  bool changes_cheapest = false;
  std::optional<double> value;
  std::optional<double> flips_at;  ///< the least relative change at which `flips_to` is the cheapest
  std::string flips_to;
};

struct BreakEvenVolume : Size {
  Side cheaper = Side::above;
};

struct VersusBaseline {
  double savings_usd = 0;
  std::optional<Interval> savings_interval;
  double savings_pct = 0;
  std::optional<BreakEvenVolume> break_even_volume;
  std::optional<double> break_even_hourly_cost;
  std::optional<double> break_even_purchase_cost;  ///< in place of the last, for an owned offer
  std::optional<double> payback_hours;
  std::optional<double> payback_months;  ///< in place of the last, for a year

  bool pays_back_later() const { return payback_hours > 0.0 || payback_months > 0.0; }
};

/// The point at which an offer serves, and what that costs.
struct ServingCost {
  std::string file;
  std::string precision;
  std::string load;  ///< in words
  int64_t devices = 1;
  double output_tokens_per_sec = 0;
  std::optional<double> ttft_ms, tpot_ms;  ///< in the limit's statistic
  double cost_per_million_output_tokens = 0;
  std::optional<Deployment> deployment;
};

/// An offer with no point that meets the latency limit.
struct ExcludedOffer {
  std::string name;
  int64_t index = 0;  ///< in the config
  std::string reason;
};

/// A stored file may lack any member but the name, the rate's source and the total.
struct OfferCost {
  std::string name;
  std::string accelerator;  ///< empty if unknown
  std::optional<PricingKind> pricing;
  int64_t devices = 0;
  std::optional<int64_t> billed_devices;
  std::optional<double> hourly_cost, purchase_cost;  ///< of one device, after any discount
  int64_t rank = 0;
  Rate rate;
  double total_cost = 0;
  std::optional<Interval> total_interval;
  std::optional<double> wall_hours;
  std::optional<Interval> wall_hours_interval;
  double billed_hours = 0;
  Breakdown breakdown;
  std::optional<double> cost_per_million_tokens;
  std::optional<double> cost_per_million_samples;
  std::optional<double> tokens_per_sec_per_dollar_hour;
  std::optional<ServingCost> serving;
  std::optional<YearBill> year;
  std::optional<SpotRun> spot;
  std::optional<Reservation> reservation;
  std::optional<VersusBaseline> versus_baseline;  ///< nothing for the baseline
};

struct PricedServing {
  std::string workload;  ///< in words
  serving::LatencyLimit limit;
  std::optional<double> output_tokens, output_tokens_per_month;
};

/// Its size is that of one tuning run.
struct PricedJob : Size {
  Unit unit = Unit::samples;  ///< that the config counts in; files do not record it
  std::string model;          ///< empty if unknown
  std::optional<int64_t> seq_len;
  bool lora = false;
  std::optional<double> runs_per_month;
  std::optional<PricedServing> serving;

  bool tunes() const { return !serving || samples || tokens; }
  bool is_year() const { return runs_per_month || (serving && serving->output_tokens_per_month); }
};

struct CostReport {
  Advice verdict = Advice::withheld;
  std::string reason;
  std::vector<std::string> qualifications;  ///< what the totals rest on that was not measured
  std::string recommended;                  ///< an offer's name if the verdict is `recommended`
  std::string runner_up;                    ///< the next cheapest, or the one that is too close to call
  std::string baseline;
  PricedJob job;
  ConvergenceGate convergence;
  std::vector<OfferCost> offers;  ///< in the config's order
  std::vector<ExcludedOffer> excluded;
  std::vector<Sensitivity> sensitivity;
  std::vector<Assumption> assumed;
  std::vector<std::string> warnings;

  // Files record neither of these.
  int exit_code = kExitOk;
  bool has_script_keys = false;  ///< the offers are the cost script's, so its output is written too

  /// The cheapest first.
  std::vector<const OfferCost*> ranking() const;
};

Json cost_report_json(CostReport report);
/// The ranking and the verdict.
std::string cost_report_table(const CostReport& report);
/// Each offer's bill and break-even, the most sensitive inputs, and the defaults.
std::string cost_report_details(const CostReport& report);

/// A stored recommendation that its own evidence does not bear is withdrawn. Throws BadInput.
CostReport read_cost_report(const Json& json, const std::string& source);

}  // namespace cost

template <>
inline constexpr auto kNames<cost::Advice> =
    std::array{"recommended", "too_close", "single_offer", "withheld"};
template <>
inline constexpr auto kNames<cost::Side> = std::array{"above", "below"};

}  // namespace accelbench
