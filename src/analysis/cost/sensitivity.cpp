// Which input the answer depends on most.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "analysis/cost/pricing.hpp"
#include "analysis/cost/terms.hpp"

namespace accelbench::cost {
namespace {

constexpr double kLargestShare = 0.999;

/// What the next cheapest offer costs more than offers[cheapest], given each one's total.
double lead_of(std::vector<double> totals, size_t cheapest) {
  const double own = std::exchange(totals[cheapest], std::numeric_limits<double>::infinity());
  return totals.size() == 1 ? own : std::ranges::min(totals) - own;
}

double scaled_within_range(const TermKey& term, double value, double factor) {
  if (term.range == Range::share) return std::min(value * factor, std::max(value, kLargestShare));
  return term.range == Range::one_or_more ? std::max(value * factor, 1.0) : value * factor;
}

}  // namespace

std::vector<Sensitivity> rank_inputs(const std::vector<Offer>& offers, const Volume& volume,
                                     size_t cheapest) {
  /// Gives nothing for an offer that the input leaves as it is.
  using Repricing = std::function<std::optional<Bill>(const Offer&, double factor)>;
  std::vector<double> usual(offers.size());
  std::ranges::transform(offers, usual.begin(),
                         [&](const Offer& offer) { return bill_for(offer, volume).total(); });
  const double lead = lead_of(usual, cheapest);

  std::vector<Sensitivity> inputs;
  const auto vary = [&](Sensitivity input, const Repricing& reprice) {
    for (const double factor : {1 - kSensitivityStep, 1 + kSensitivityStep}) {
      std::vector<double> totals = usual;
      for (size_t i = 0; i < offers.size(); ++i) {
        if (const std::optional<Bill> bill = reprice(offers[i], factor)) totals[i] = bill->total();
      }
      const double moved = lead_of(std::move(totals), cheapest);
      input.swing = std::max(input.swing, std::abs(moved - lead));
      input.changes_cheapest = input.changes_cheapest || moved < 0;
    }
    if (input.swing > 0) inputs.push_back(std::move(input));
  };
  vary({.input = "training_" + name_of(volume.unit)},
       [&](const Offer& offer, double factor) { return bill_for(offer, volume.times(factor)); });
  for (const Offer& varied : offers) {
    const auto shares_rate = [&](const Offer& offer) {
      return &offer == &varied || share_a_file(offer.rate, varied.rate);
    };
    if (&*std::ranges::find_if(offers, shares_rate) == &varied) {
      vary({varied.name, "throughput"}, [&](const Offer& offer, double factor) {
        return shares_rate(offer) ? std::optional(bill_for(offer, volume, factor)) : std::nullopt;
      });
    }
    for (const TermKey& term : term_keys(varied.pricing)) {
      if (varied.terms.*term.value == 0) continue;
      vary({varied.name, term.key}, [&](const Offer& offer, double factor) -> std::optional<Bill> {
        if (&offer != &varied) return std::nullopt;
        Offer changed = offer;
        changed.terms.*term.value = scaled_within_range(term, offer.terms.*term.value, factor);
        return bill_for(changed, volume);
      });
    }
  }
  std::ranges::stable_sort(inputs, std::greater(), &Sensitivity::swing);
  return inputs;
}

}  // namespace accelbench::cost
