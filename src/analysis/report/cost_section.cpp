// What the job would cost on each offer, as `cost` worked it out.
#include <algorithm>

#include "analysis/report/sections.hpp"
#include "analysis/report/wording.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

constexpr size_t kMostLevers = 5;

std::string hours_text(double hours) {
  return hours < 1 ? human_duration(hours * 3600)
                   : (hours < 100 ? fixed(hours, 1) : human_rate(hours)) + " h";
}

std::string terms_text(const QuotedOffer& offer) {
  std::string pricing = offer.pricing;
  std::ranges::replace(pricing, '_', ' ');
  std::vector<std::string> parts{
      offer.billed_devices ? counted(static_cast<size_t>(*offer.billed_devices), "device") : "", pricing};
  std::erase(parts, "");
  return join(parts);
}

/// The parts that some offer is charged for.
std::vector<size_t> charged_parts(const Quote& quote) {
  std::vector<size_t> charged;
  for (size_t part = 0; part < kCostParts.size(); ++part) {
    if (std::ranges::any_of(quote.offers, [&](const QuotedOffer& offer) { return offer.parts[part] > 0; }))
      charged.push_back(part);
  }
  return charged;
}

Grid totals_grid(const Quote& quote) {
  const std::vector<size_t> charged = charged_parts(quote);
  Grid grid{{text_column("Offer"),
             {"Total"},
             text_column("Speed is"),
             {"Wall time"},
             {"Per million tokens"},
             {"Per million samples"}}};
  for (const QuotedOffer& offer : quote.offers) {
    Cell total{.text = round_dollar_text(offer.total_cost),
               .note = range_text(offer.interval, round_dollar_text),
               .whisker = offer.interval};
    for (const size_t part : charged) total.bar.push_back(offer.parts[part]);
    grid.rows.push_back(
        {{offer.name, terms_text(offer)},
         total,
         {offer.rate_source, "", offer.rate_source == "measured" ? Tone::neutral : Tone::caution},
         {if_known(offer.wall_hours, hours_text)},
         {if_known(offer.cost_per_million_tokens, round_dollar_text)},
         {if_known(offer.cost_per_million_samples, round_dollar_text)}});
  }
  for (const size_t part : charged) grid.legend.emplace_back(kCostParts.at(part));
  return grid;
}

Grid parts_grid(const Quote& quote) {
  const std::vector<size_t> charged = charged_parts(quote);
  if (charged.size() < 2) return {};
  Grid grid{{text_column("Offer")}};
  for (const size_t part : charged) grid.columns.push_back({kCostParts.at(part)});
  for (const QuotedOffer& offer : quote.offers) {
    auto& row = grid.rows.emplace_back(std::vector<Cell>{{offer.name}});
    for (const size_t part : charged)
      row.push_back({offer.parts[part] > 0 ? round_dollar_text(offer.parts[part]) : ""});
  }
  return grid;
}

Grid break_even_grid(const Quote& quote) {
  Grid grid{{text_column("Offer"), {"Saving"}, {"Cheaper for jobs"}, {"Break-even price"}, {"Pays back in"}}};
  for (const QuotedOffer& offer : quote.offers) {
    if (!offer.saving) continue;
    const Saving& saving = *offer.saving;
    const std::string size = job_size_text(saving.break_even_tokens, saving.break_even_samples);
    const Cell price = saving.break_even_hourly_cost
                           ? Cell{round_dollar_text(*saving.break_even_hourly_cost), "a device-hour"}
                       : saving.break_even_purchase_cost
                           ? Cell{round_dollar_text(*saving.break_even_purchase_cost), "a device"}
                           : Cell();
    grid.rows.push_back({{offer.name},
                         {round_dollar_text(saving.usd), range_text(saving.interval, round_dollar_text)},
                         {size.empty() ? "" : fmt::format("{} {}", saving.cheaper, size)},
                         price,
                         {if_known(saving.payback_hours, hours_text)}});
  }
  return grid;
}

Grid levers_grid(const Quote& quote) {
  Grid grid{{text_column("Input"),
             {quote.offers.size() > 1 ? "A 10% change moves the cheapest offer's lead by"
                                      : "A 10% change moves the total by"},
             text_column("Effect")}};
  for (size_t i = 0; i < std::min(quote.levers.size(), kMostLevers); ++i) {
    const Lever& lever = quote.levers[i];
    grid.rows.push_back({{lever.input},
                         {.text = round_dollar_text(lever.swing_usd), .bar = {lever.swing_usd}},
                         lever.changes_cheapest ? Cell{"changes the cheapest", "", Tone::caution} : Cell()});
  }
  return grid;
}

Grid defaults_grid(const Quote& quote) {
  Grid grid{{text_column("For"), text_column("Assumed"), text_column("Taken as zero")}};
  const auto add = [&](const std::string& owner, const Defaults& defaults) {
    if (defaults.others.empty() && defaults.zeros.empty()) return;
    grid.rows.push_back({{owner}, {join(defaults.others)}, {join(defaults.zeros)}});
  };
  add("The job", quote.defaults);
  for (const QuotedOffer& offer : quote.offers) add(offer.name, offer.defaults);
  return grid;
}

void add_quote(Section& section, const Quote& quote, const Evidence& evidence) {
  if (evidence.withholds_advice() && quote.verdict != "withheld") {
    section.callout(
        evidence.learning, "No recommendation",
        evidence.learning_fails()
            ? "the runs do not learn the same, so these are not prices for the same result"
            : "the runs were not shown to learn the same, so these may not be prices for the same result");
  } else {
    const bool is_firm = quote.verdict == "recommended" || quote.verdict == "single_offer";
    section.callout(is_firm ? Tone::neutral : Tone::caution, is_firm ? "Finding" : "No recommendation",
                    quote.reason);
  }
  section.table(totals_grid(quote));
  for (const std::string& warning : quote.warnings) section.callout(Tone::caution, "Warning", warning);
  section.table(parts_grid(quote), "Where the money goes");
  section.table(break_even_grid(quote), "Break-even against " + quote.baseline);
  for (const QuotedOffer& offer : quote.offers) {
    if (offer.break_even_use)
      section.remark(fmt::format("For {}, reserving pays if the devices are in use for over {} of the term.",
                                 offer.name, share_text(*offer.break_even_use)));
  }
  section.table(levers_grid(quote), "What the answer hangs on");
  section.table(defaults_grid(quote), "What was left to defaults");
}

}  // namespace

Section cost_section(const Evidence& evidence) {
  Section section("cost", "Cost");
  for (const Quote& quote : evidence.quotes) {
    if (evidence.quotes.size() > 1) section.heading(quote.file);
    const std::string job = job_text(quote);
    section.remark(
        fmt::format("{}Prices are inputs, not measurements. Ranges carry the throughput's 95% interval and "
                    "no other doubt.",
                    job.empty() ? "" : "The job is " + job + ". "));
    add_quote(section, quote, evidence);
  }
  return section;
}

}  // namespace accelbench::report
