#include "analysis/cost/wording.hpp"

#include <algorithm>
#include <map>

#include "analysis/phrasing.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

std::string tuning_text(const PricedJob& job) {
  const std::string size = size_text(job);
  if (size.empty() && job.model.empty()) return "";
  std::string run =
      "tuning" + (job.model.empty() ? "" : " " + job.model) + (size.empty() ? "" : " on " + size);
  if (!job.runs_per_month) return run;
  return fmt::format("{} {} a month", run,
                     job.runs_per_month == 1 ? "once" : significant(*job.runs_per_month, 3) + " times");
}

std::string serving_text(const PricedServing& serving) {
  const std::optional<double>& monthly = serving.output_tokens_per_month;
  return fmt::format("serving {} output tokens{}{}{}",
                     amount_text(monthly.value_or(serving.output_tokens.value_or(0))),
                     monthly ? " a month" : "", serving.workload.empty() ? "" : " (" + serving.workload + ")",
                     serving.limit.is_set() ? " within " + serving.limit.text() : "");
}

std::string milliseconds_text(double ms) {
  return (ms < 100 ? significant(ms, 3) : grouped(std::llround(std::min(ms, 1e15)))) + " ms";
}

}  // namespace

std::string amount_text(double amount) {
  for (const auto& [size, word] : {std::pair(1e12, "trillion"), {1e9, "billion"}, {1e6, "million"}}) {
    if (amount >= size && amount < 1e15) return fmt::format("{:.4g} {}", amount / size, word);
  }
  return amount >= 1 && amount < 1e6 ? grouped(std::llround(amount)) : significant(amount, 3);
}

std::string deployed_text(const Deployment& deployment) {
  return amount_text(deployment.billed_devices) + (deployment.billed_devices == 1 ? " device" : " devices");
}

std::string size_text(const Size& size) {
  if (size.tokens) return amount_text(*size.tokens) + " tokens";
  return size.samples ? amount_text(*size.samples) + " samples" : "";
}

std::string job_text(const PricedJob& job) {
  if (!job.serving) return tuning_text(job);
  return (job.tunes() ? tuning_text(job) + ", and " : "") + serving_text(*job.serving);
}

std::string latency_text(const std::optional<double>& ttft_ms, const std::optional<double>& tpot_ms) {
  std::vector<std::string> parts;
  if (ttft_ms) parts.push_back(milliseconds_text(*ttft_ms) + " to the first token");
  if (tpot_ms) parts.push_back(milliseconds_text(*tpot_ms) + " a token");
  return join(parts, " and ");
}

std::string hours_text(double hours) {
  if (hours < 1) return human_duration(hours * kSecondsPerHour);
  return (hours < 100 ? fixed(hours, 1) : grouped(std::llround(std::min(hours, 1e15)))) + " h";
}

std::string price_text(const OfferCost& offer) {
  if (offer.hourly_cost) return dollar_text(*offer.hourly_cost) + " an hour";
  return offer.purchase_cost ? round_dollar_text(*offer.purchase_cost) + " to buy" : "";
}

std::string period_text(const CostReport& report) {
  if (!report.job.is_year()) return "";
  const auto pays_once = [](const OfferCost& offer) { return offer.year && offer.year->one_off > 0; };
  return std::ranges::any_of(report.offers, pays_once) ? " in the first year" : " a year";
}

std::string total_heading(const CostReport& report) {
  return !report.job.is_year() ? "Total" : period_text(report) == " a year" ? "A year" : "First year";
}

std::string later_years_text(const CostReport& report) {
  const auto recurring = [](const OfferCost* offer) {
    return offer->total_cost - (offer->year ? offer->year->one_off : 0);
  };
  const std::vector<const OfferCost*> ranking = report.ranking();
  const OfferCost* later = std::ranges::min(ranking, {}, recurring);
  const double saving = recurring(ranking.front()) - recurring(later);
  if (saving < 0.01) return "";
  return fmt::format("from the second year on, {} costs {} a year less than {}", later->name,
                     round_dollar_text(saving), ranking.front()->name);
}

std::string speed_source_text(const OfferCost& offer) {
  const Rate& rate = offer.rate;
  if (rate.devices.value_or(offer.devices) != offer.devices)
    return fmt::format("scaled from {}", counted(*rate.devices, "device"));
  if (rate.quoted_mfu) return fmt::format("{} of peak, assumed", percent(*rate.quoted_mfu, 0));
  return rate.quoted_hours ? "quoted hours" : name_of(rate.source);
}

std::string payback_text(const VersusBaseline& versus) {
  if (versus.payback_hours == 0.0 || versus.payback_months == 0.0) return "at once";
  if (const std::optional<double> months = versus.payback_months)
    return *months < 0.1 ? "within three days" : fmt::format("after {:.1f} months", *months);
  return versus.payback_hours ? "after " + hours_text(*versus.payback_hours) : "never";
}

std::string input_words(const std::string& key) {
  static const std::map<std::string, std::string> kWords{
      {"always_on", "serving around the clock"},
      {"cost_per_kwh", "price of power"},
      {"depreciation_years", "useful life"},
      {"egress_cost_per_gb", "price of egress"},
      {"egress_gb", "amount of egress"},
      {"engineer_hourly_cost", "price of an engineer's hour"},
      {"hourly_cost", "price"},
      {"interconnect_hourly_cost", "price of the network"},
      {"lora", "LoRA"},
      {"max_tpot_ms", "limit on the time of a token"},
      {"max_ttft_ms", "limit on the time to the first token"},
      {"num_accelerators", "devices"},
      {"num_epochs", "epochs"},
      {"output_tokens", "amount served"},
      {"output_tokens_per_month", "serving demand"},
      {"peak_to_mean", "ratio of peak to mean demand"},
      {"preemptions_per_hour", "rate of preemptions"},
      {"pue", "overhead of power"},
      {"purchase_cost", "purchase price"},
      {"queue_hourly_cost", "cost of waiting"},
      {"runs_per_month", "number of tuning runs"},
      {"seq_len", "sequence length"},
      {"serving_throughput", "serving speed"},
      {"storage_cost_per_gb_month", "price of storage"},
      {"storage_gb", "amount of storage"},
      {"term_months", "term"},
      {"throughput", "training speed"},
      {"training_samples", "size of the job"},
      {"training_tokens", "size of the job"},
      {"upkeep_per_year", "upkeep"},
      {"watts", "power draw"}};
  const auto found = kWords.find(key);
  return found == kWords.end() ? replaced(key, "_", " ") : found->second;
}

std::string input_text(const Sensitivity& input) {
  return "the " + input_words(input.input) + (input.offer ? " of " + *input.offer : "");
}

std::vector<const Sensitivity*> flips_of(const CostReport& report) {
  std::vector<const Sensitivity*> flips;
  for (const Sensitivity& input : report.sensitivity) {
    if (input.flips_at || input.changes_cheapest) flips.push_back(&input);
  }
  std::ranges::stable_sort(flips, {}, [](const Sensitivity* input) {
    return std::abs(input->flips_at.value_or(kSensitivityStep));
  });
  return flips;
}

std::string change_text(double change) {
  const double size = std::abs(change);
  return size < 0.001 ? "0.1% or less" : percent(size, size < kSensitivityStep ? 1 : 0);
}

std::string flip_text(const Sensitivity& input) {
  if (!input.flips_at) return fmt::format("{} moved by {}", input_text(input), percent(kSensitivityStep, 0));
  const double change = *input.flips_at;
  std::string text =
      fmt::format("{} {} {}", input_text(input), change > 0 ? "rose" : "fell", change_text(change));
  if (input.value && input.input == "hourly_cost")
    text += fmt::format(", to {} an hour", dollar_text(*input.value * (1 + change)));
  if (input.value && input.input.ends_with("_ms"))
    text += ", to " + milliseconds_text(*input.value * (1 + change));
  return text;
}

}  // namespace accelbench::cost
