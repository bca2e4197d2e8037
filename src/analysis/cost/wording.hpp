// A cost report in plain words, for the terminal and the page alike.
#pragma once

#include "analysis/cost/cost_report.hpp"

namespace accelbench::cost {

/// "2 billion".
std::string amount_text(double amount);
/// "16 devices", of those that serve all year.
std::string deployed_text(const Deployment& deployment);
/// In tokens if they are known, else in samples.
std::string size_text(const Size& size);
/// Such as "tuning llama2-7b on 2 billion tokens 4 times a month". Empty if nothing is known.
std::string job_text(const PricedJob& job);
/// Such as "85 ms to the first token and 12 ms a token".
std::string latency_text(const std::optional<double>& ttft_ms, const std::optional<double>& tpot_ms);
std::string hours_text(double hours);
/// "$4.12 an hour" or "$35,000 to buy", for one device.
std::string price_text(const OfferCost& offer);
/// "measured", "projected", "quoted hours" and so on.
std::string speed_source_text(const OfferCost& offer);
/// To follow a total: " a year", " in the first year" if later ones cost less, or nothing.
std::string period_text(const CostReport& report);
std::string total_heading(const CostReport& report);
/// A clause, if another offer is the cheapest once the one-off costs are paid.
std::string later_years_text(const CostReport& report);
/// "at once", "after 3.2 months" or "never".
std::string payback_text(const VersusBaseline& versus);

/// A key of the config, such as "price" for hourly_cost.
std::string input_words(const std::string& key);
/// "the price of spot".
std::string input_text(const Sensitivity& input);
/// The inputs that can make another offer the cheapest, by the least change first.
std::vector<const Sensitivity*> flips_of(const CostReport& report);
/// The size of a relative change.
std::string change_text(double change);
/// "the price of spot rose 12%, to $2.80 an hour".
std::string flip_text(const Sensitivity& input);

}  // namespace accelbench::cost
