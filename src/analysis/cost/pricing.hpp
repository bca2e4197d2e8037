// Every offer priced and ranked, and whether one can be recommended.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "accelbench/error.hpp"
#include "analysis/cost/bill.hpp"
#include "analysis/cost/break_even.hpp"
#include "analysis/cost/sensitivity.hpp"
#include "analysis/cost/config.hpp"

namespace accelbench {
namespace cost {

/// Totals nearer than this share are equal but for rounding.
inline constexpr double kEqualTotals = 1e-12;

enum class Advice { recommended, too_close, single_offer, withheld };

struct Saving {
  double dollars = 0;
  double share = 0;  ///< of the other offer's total
  std::optional<Interval> interval;
};

struct PricedOffer {
  Offer offer;
  Bill bill;
  Bill if_slow;  ///< at the low end of the rate's interval, or as `bill` if it has none
  Bill if_fast;
  int64_t rank = 0;
  std::optional<Saving> saving;  ///< over the baseline, as `break_even` is
  BreakEven break_even;

  std::optional<double> samples;  ///< of the job
  std::optional<double> tokens;

  std::optional<Interval> total_interval() const;
  std::optional<Interval> wall_hours_interval() const;
  std::optional<double> cost_per_million(Unit unit) const;
  std::optional<double> tokens_per_sec_per_dollar_hour() const;
};

/// What `own` saves over `other`.
Saving saving_over(const PricedOffer& other, const PricedOffer& own);

struct Decision {
  std::vector<PricedOffer> offers;  ///< in the study's order
  size_t cheapest = 0;
  Advice advice = Advice::withheld;
  std::string reason;
  int exit_code = kExitOk;                  ///< other than that only if a check stands against the offers
  std::vector<std::string> qualifications;  ///< what the totals rest on that was not measured
  std::vector<Platform> unchecked;  ///< those of the offers in the verdict that no convergence run covers
  std::vector<Sensitivity> sensitivity;
  std::vector<std::string> warnings;  ///< the study's too
};

/// Throws BadInput if an offer would, in effect, never finish.
Decision decide(const Study& study);

}  // namespace cost

template <>
inline constexpr auto kNames<cost::Advice> =
    std::array{"recommended", "too_close", "single_offer", "withheld"};

}  // namespace accelbench
