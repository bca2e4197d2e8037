// Which offer to take, for a reader who is no engineer. It rests on the first cost report.
#pragma once

#include "analysis/report/sections.hpp"

namespace accelbench::report {

struct Fact {
  std::string label;
  std::string figure;
  std::vector<std::string> lines;
  Tone tone = Tone::neutral;
};

struct Decision {
  Tone tone = Tone::neutral;
  std::string headline;
  std::vector<Fact> facts;
  const cost::OfferCost* chosen = nullptr;  ///< null unless one is recommended
};

/// Nothing without a cost report.
std::optional<Decision> decide(const Inputs& inputs, const Findings& found);

/// The cheapest offer and the one that it is held against, which is null if it has no rival.
std::pair<const cost::OfferCost*, const cost::OfferCost*> contenders(const cost::CostReport& report);
/// Whether one input overturns the lead by moving less than a step of the sensitivity.
bool is_narrow(const cost::CostReport& report);
Fact firmness_fact(const Inputs& inputs);
/// A sentence, unless the cheapest offer was shown to learn the same or tunes nothing.
std::string untested_learning(const Inputs& inputs);
/// Where the cheapest offers would train, if a pass elsewhere could seem to vouch for them.
std::vector<Platform> unchecked_offers(const Inputs& inputs);
/// A sentence on what the totals rest on that was not measured, or nothing.
std::string unmeasured_text(const cost::CostReport& report);
/// "$412,000 a year".
std::string total_text(const cost::CostReport& report, double dollars);
/// "8 devices, on demand".
std::string terms_text(const cost::OfferCost& offer);

}  // namespace accelbench::report
