// The keys of an offer's `pricing` and `extras`.
#pragma once

#include "analysis/cost/config_object.hpp"

namespace accelbench::cost {

struct TermKey {
  const char* key;
  double Terms::* value;
  Range range = Range::not_negative;
  std::optional<double> fallback;   ///< nothing if the key is required
  const char* if_absent = nullptr;  ///< the default in words, where it is no number
  const char* price_of = nullptr;   ///< for a unit price, the key of the amount that it goes with
};

/// Every number that can bear on the bill of such an offer.
std::vector<TermKey> term_keys(PricingKind pricing);

/// Fills the offer's `pricing`, `terms` and `shares_term`. Those of `known` that are not 0 are defaults,
/// from a result or the hardware table.
void read_terms(const ConfigObject& config, const Terms& known, const Demand& demand, Offer& offer);

}  // namespace accelbench::cost
