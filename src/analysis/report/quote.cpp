#include "analysis/report/quote.hpp"

#include <algorithm>

#include "analysis/compare/stored_verdict.hpp"
#include "analysis/optional_fields.hpp"
#include "analysis/report/paths.hpp"
#include "analysis/report/wording.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

std::array<double, kCostParts.size()> read_cost_parts(const Fields& breakdown) {
  const auto sum = [&](std::initializer_list<const char*> keys) {
    double total = 0;
    for (const char* key : keys) total += amount(breakdown, key).value_or(0);
    return total;
  };
  return {sum({"accelerators"}),
          sum({"power"}),
          sum({"migration", "validation", "engineering"}),
          sum({"storage", "egress", "interconnect"}),
          sum({"queue"}),
          sum({"contingency"})};
}

Saving read_saving(const Fields& fields) {
  const Fields volume = part_of(fields, "break_even_volume");
  return {.usd = fields.required("savings_usd", fields.number("savings_usd")),
          .interval = interval_under(fields, "savings_usd_interval"),
          .break_even_samples = amount(volume, "samples"),
          .break_even_tokens = amount(volume, "tokens"),
          .cheaper = volume.text("cheaper").value_or(""),
          .break_even_hourly_cost = fields.number("break_even_hourly_cost"),
          .break_even_purchase_cost = fields.number("break_even_purchase_cost"),
          .payback_hours = amount(fields, "payback_hours")};
}

QuotedOffer read_quoted_offer(const Fields& fields) {
  const Fields throughput = fields.required("throughput", fields.object("throughput"));
  const std::optional<Fields> versus = fields.object("versus_baseline");
  return {.name = fields.required("name", fields.text("name")),
          .pricing = fields.text("pricing").value_or(""),
          .billed_devices = fields.integer("billed_devices", 0, 1'000'000'000'000),
          .rate_source = throughput.required("source", throughput.text("source")),
          .rate_file = throughput.text("file").value_or(""),
          .total_cost = fields.required("total_cost", amount(fields, "total_cost")),
          .interval = interval_under(fields, "total_cost_interval"),
          .parts = read_cost_parts(part_of(fields, "breakdown")),
          .wall_hours = amount(fields, "wall_hours"),
          .cost_per_million_tokens = amount(fields, "cost_per_million_tokens"),
          .cost_per_million_samples = amount(fields, "cost_per_million_samples"),
          .break_even_use = amount(part_of(fields, "reserved"), "break_even_use"),
          .saving = versus ? std::optional(read_saving(*versus)) : std::nullopt};
}

Lever read_lever(const Fields& fields) {
  const std::string input = fields.required("input", fields.text("input"));
  const std::optional<std::string> offer = fields.text("offer");
  return {offer ? fmt::format("{}: {}", *offer, input) : input,
          fields.required("swing_usd", amount(fields, "swing_usd")),
          fields.boolean("changes_cheapest").value_or(false)};
}

/// A key such as "offers[1].extras.contingency" goes to its offer.
void read_default(const Fields& fields, Quote& quote) {
  std::string key = fields.required("key", fields.text("key"));
  const Json value = fields.json().value("value", Json());
  Defaults* owner = &quote.defaults;
  if (constexpr std::string_view kOffer = "offers["; key.starts_with(kOffer)) {
    const int64_t index =
        parse_integer(key.substr(kOffer.size(), key.find("].") - kOffer.size())).value_or(-1);
    if (index >= 0 && index < std::ssize(quote.offers)) owner = &quote.offers[index].defaults;
  }
  if (owner != &quote.defaults) key.erase(0, key.rfind('.') + 1);
  if (value == 0) {
    owner->zeros.push_back(key);
  } else {
    owner->others.push_back(fmt::format("{} = {}", key, plain_text(value)));
    quote.has_default_price |= key.ends_with("hourly_cost");
  }
}

/// Stored files may recommend an offer on evidence that does not bear it.
void withdraw_unearned(const Fields& convergence, Quote& quote) {
  const std::string reason = convergence.text("reason").value_or("");
  // Without `files`, it is from before a run that stops early needed an option to pass.
  const bool stops_early = convergence.find("files") == nullptr && is_of_a_part(reason);
  if (quote.convergence == Verdict::pass &&
      (stops_early || undermines_pass(reason) || std::ranges::any_of(quote.warnings, undermines_pass)))
    quote.convergence = Verdict::inconclusive;
  const auto is_rate = [](const std::string& assumed) { return contains(assumed, "_throughput = "); };
  const auto has_no_interval = [](const std::string& warning) {
    return contains(warning, " has no interval");
  };
  const auto has_own_rate = [&](const QuotedOffer& offer) {
    return offer.rate_file != quote.offers.front().rate_file;
  };
  if (std::ranges::any_of(quote.defaults.others, is_rate) && quote.verdict != "withheld") {
    quote.verdict = "withheld";
    quote.reason = "No offer is recommended: these totals rest on example rates.";
  } else if (quote.verdict == "recommended" && std::ranges::any_of(quote.warnings, has_no_interval) &&
             std::ranges::any_of(quote.offers, has_own_rate)) {
    quote.verdict = "too_close";
    quote.reason = "Too close to call: the noise of a rate is unknown.";
  }
}

void shorten_files(Quote& quote) {
  std::vector<std::string> paths{quote.model.substr(0, quote.model.rfind(" (slice: "))};
  for (const QuotedOffer& offer : quote.offers) paths.push_back(offer.rate_file);
  for (const auto& [path, name] : short_names(paths)) {
    for (std::string* text : {&quote.model, &quote.reason}) *text = replaced(*text, path, name);
    for (std::string& warning : quote.warnings) warning = replaced(warning, path, name);
  }
}

}  // namespace

Quote read_quote(const Fields& fields, const std::string& file) {
  constexpr std::string_view kSchema = "accelbench.cost/1";
  if (fields.text("schema") != kSchema)
    fields.refuse("schema", fmt::format("this version shows {}", kSchema));
  const Fields job = part_of(fields, "job");
  const Fields convergence = part_of(fields, "convergence");
  Quote quote{.file = file,
              .verdict = fields.required("verdict", fields.text("verdict")),
              .reason = fields.text("reason").value_or(""),
              .recommended = fields.text("recommended").value_or(""),
              .baseline = fields.text("baseline").value_or(""),
              .convergence = value_named<Verdict>(convergence.text("verdict").value_or("")),
              .checked = read_platforms(convergence, "platforms"),
              .unchecked = read_platforms(convergence, "unchecked"),
              .qualifications = fields.texts("qualifications"),
              .model = job.text("model").value_or(""),
              .samples = amount(job, "samples"),
              .tokens = amount(job, "tokens"),
              .warnings = fields.texts("warnings")};
  for (const Fields& offer : fields.objects("offers")) quote.offers.push_back(read_quoted_offer(offer));
  if (quote.offers.empty()) fields.refuse("offers", "there must be at least one");
  if (quote.offers.size() > limits::kChoices)
    limits::refuse_count(file, "the number of offers", limits::kChoices);
  if (quote.verdict == "recommended" &&
      std::ranges::count(quote.offers, quote.recommended, &QuotedOffer::name) == 0)
    fields.refuse("recommended", "it must name one of the offers");
  for (const Fields& lever : fields.objects("sensitivity")) quote.levers.push_back(read_lever(lever));
  for (const Fields& assumed : fields.objects("assumed")) read_default(assumed, quote);
  withdraw_unearned(convergence, quote);
  shorten_files(quote);
  return quote;
}

}  // namespace accelbench::report
