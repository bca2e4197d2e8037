// What the job costs, in a clause.
#include <algorithm>

#include "analysis/report/findings.hpp"
#include "analysis/report/wording.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

Finding price_finding(const Quote& quote, const QuotedOffer& offer) {
  const std::string total = round_dollar_text(offer.total_cost);
  const std::string job = job_text(quote);
  std::string detail = fmt::format("On {}{}{}.", offer.name, job.empty() ? "" : ", for ", job);
  if (offer.interval) detail += fmt::format(" Range {}.", range_text(offer.interval, round_dollar_text));
  if (offer.saving)
    detail += fmt::format(" Saves {} against {}.", round_dollar_text(offer.saving->usd), quote.baseline);
  const bool is_alone = quote.offers.size() == 1;
  return {.figure = total,
          .detail = detail,
          .subject = is_alone ? "the job" : "the cheapest offer",
          .claim = is_alone ? fmt::format("costs {} on {}", total, offer.name)
                            : fmt::format("is {}, at {}", offer.name, total)};
}

Finding first_quote_finding(const Quote& quote, const Evidence& evidence) {
  if (evidence.withholds_advice()) {
    return {.tone = evidence.learning,
            .figure = "No recommendation",
            .detail = fmt::format("Runs that {} learn the same cannot be ranked by price.",
                                  evidence.learning_fails() ? "do not" : "were not shown to"),
            .subject = "no offer",
            .claim = "is recommended"};
  }
  if (quote.verdict == "recommended")
    return price_finding(quote, *std::ranges::find(quote.offers, quote.recommended, &QuotedOffer::name));
  if (quote.verdict == "single_offer") return price_finding(quote, quote.offers.front());
  const bool is_close = quote.verdict == "too_close";
  return {.tone = Tone::caution,
          .figure = is_close ? "Too close" : "No recommendation",
          .detail = quote.reason,
          .subject = is_close ? "the cheapest offers" : "no offer",
          .claim = is_close ? "are too close to call" : "is recommended"};
}

}  // namespace

std::optional<Finding> cost_finding(const Evidence& evidence) {
  if (evidence.quotes.empty()) return std::nullopt;
  const Quote& quote = evidence.quotes.front();
  Finding finding = first_quote_finding(quote, evidence);
  std::vector<std::string> sources;
  for (const char* source : {"stated", "projected"}) {
    std::vector<std::string> names;
    for (const QuotedOffer& offer : quote.offers) {
      if (offer.rate_source == source) names.push_back(offer.name);
    }
    if (names.empty()) continue;
    sources.emplace_back(source);
    finding.caveats.push_back(fmt::format("the speed of {} is {}, not measured", join(names), source));
  }
  if (!evidence.withholds_advice() && quote.verdict != "withheld") {
    if (!quote.qualifications.empty()) {
      finding.claim += ", " + join(quote.qualifications);
    } else if (!sources.empty()) {
      finding.claim += fmt::format(", on {} speeds", join(sources, " and "));
    }
  }
  if (!quote.warnings.empty())
    finding.caveats.push_back("the estimate has " + counted(quote.warnings.size(), "warning"));
  if (quote.has_default_price)
    finding.caveats.emplace_back("an hourly price is a default, not one that was entered");
  if (evidence.quotes.size() > 1)
    finding.caveats.push_back(
        fmt::format("the figure is from {}, the first of {} estimates", quote.file, evidence.quotes.size()));
  return finding;
}

}  // namespace accelbench::report
