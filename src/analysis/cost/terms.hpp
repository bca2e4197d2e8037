// The keys of an offer's `pricing` and `extras`.
#pragma once

#include <optional>
#include <vector>

#include "analysis/cost/config_object.hpp"
#include "analysis/cost/offer.hpp"

namespace accelbench::cost {

struct TermKey {
  const char* key;
  double Terms::* value;
  Range range;
  std::optional<double> fallback;  ///< nothing if the key is required
};

/// Defaults that come from a result file or the hardware table.
struct KnownTerms {
  std::optional<double> checkpoint_seconds;
  std::optional<double> restore_seconds;
  std::optional<double> watts;
};

/// Every number that can bear on the bill of such an offer.
std::vector<TermKey> term_keys(PricingKind pricing);

/// Fills the offer's `pricing`, `terms` and `shares_term`.
void read_terms(const ConfigObject& config, const KnownTerms& known, Offer& offer);

}  // namespace accelbench::cost
