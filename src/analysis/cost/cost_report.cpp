#include "analysis/cost/cost_reports.hpp"
#include "util/host.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

Json rate_json(const Rate& rate) {
  return {{"source", name_of(rate.source)},
          {"file", text_or_null(rate.file.string())},
          {rate_key(Unit::samples), or_null(rate.samples_per_s)},
          {rate_key(Unit::tokens), or_null(rate.tokens_per_s)},
          {"ceiling_" + rate_key(Unit::samples), or_null(rate.ceiling_samples_per_s)},
          {"above_ceiling", rate.is_above_ceiling()}};
}

Json spot_json(const std::optional<SpotRun>& run) {
  if (!run) return {};
  return {{"checkpoint_interval_minutes", run->interval_hours * kMinutesPerHour},
          {"best_checkpoint_interval_minutes", run->best_interval_hours * kMinutesPerHour},
          {"preemptions", run->preemptions},
          {"saving_hours", run->saving_hours},
          {"lost_hours", run->lost_hours},
          {"restart_hours", run->restart_hours},
          {"waiting_hours", run->waiting_hours}};
}

Json reservation_json(const std::optional<Reservation>& reservation) {
  if (!reservation) return {};
  return {{"terms", reservation->terms},
          {"commitment", reservation->commitment},
          {"break_even_use", reservation->break_even_use}};
}

Json volume_json(const Volume& volume, const Rate& rate) {
  return {{"samples", or_null(volume.in(Unit::samples, rate))},
          {"tokens", or_null(volume.in(Unit::tokens, rate))}};
}

Json versus_json(const PricedOffer& priced) {
  if (!priced.saving) return {};
  const BreakEven& even = priced.break_even;
  Json crossing;
  if (even.crossing) {
    crossing = volume_json(even.crossing->volume, priced.offer.rate);
    crossing["cheaper"] = even.crossing->is_cheaper_above ? "above" : "below";
  }
  const bool is_owned = priced.offer.pricing == PricingKind::owned;
  return {{"savings_usd", priced.saving->dollars},
          {"savings_usd_interval", interval_json(priced.saving->interval)},
          {"savings_pct", 100 * priced.saving->share},
          {"break_even_volume", crossing},
          {"break_even_hourly_cost", is_owned ? Json() : or_null(even.price)},
          {"break_even_purchase_cost", is_owned ? or_null(even.price) : Json()},
          {"payback_hours", or_null(even.payback_hours)}};
}

Json offer_json(const PricedOffer& priced) {
  const Offer& offer = priced.offer;
  Json breakdown;
  for (const BillItem& item : kBillItems) breakdown[item.name] = priced.bill.*item.dollars;
  return {{"name", offer.name},
          {"accelerator", text_or_null(offer.accelerator)},
          {"pricing", name_of(offer.pricing)},
          {"devices", offer.devices},
          {"billed_devices", offer.billed_devices()},
          {"rank", priced.rank},
          {"throughput", rate_json(offer.rate)},
          {"total_cost", priced.bill.total()},
          {"total_cost_interval", interval_json(priced.total_interval())},
          {"wall_hours", priced.bill.wall_hours},
          {"wall_hours_interval", interval_json(priced.wall_hours_interval())},
          {"billed_hours", priced.bill.billed_hours},
          {"breakdown", breakdown},
          {"cost_per_million_tokens", or_null(priced.cost_per_million(Unit::tokens))},
          {"cost_per_million_samples", or_null(priced.cost_per_million(Unit::samples))},
          {"tokens_per_sec_per_dollar_hour", or_null(priced.tokens_per_sec_per_dollar_hour())},
          {"spot", spot_json(priced.bill.spot)},
          {"reserved", reservation_json(priced.bill.reservation)},
          {"versus_baseline", versus_json(priced)}};
}

/// As Python's round(value, 2), which rounds the exact binary value.
double two_decimals(double value) { return *parse_double(fixed(value, 2)); }

Json script_json(const PricedOffer& h100, const PricedOffer& mi300x) {
  const auto breakdown = [](const char* type, const Bill& bill) {
    return Json{{"accelerator_type", type},
                {"total_hours", two_decimals(bill.wall_hours)},
                {"accelerator_cost", two_decimals(bill.accelerators)},
                {"migration_cost", two_decimals(bill.migration)},
                {"validation_cost", two_decimals(bill.validation)},
                {"total_cost", two_decimals(bill.total())}};
  };
  return {{"h100_cost_breakdown", breakdown("NVIDIA H100", h100.bill)},
          {"mi300x_cost_breakdown", breakdown("AMD MI300X", mi300x.bill)},
          {"comparison",
           {{"h100_total", two_decimals(h100.bill.total())},
            {"mi300x_total", two_decimals(mi300x.bill.total())},
            {"savings_usd", two_decimals(mi300x.saving->dollars)},
            {"savings_pct", two_decimals(100 * mi300x.saving->share)},
            {"h100_hours", two_decimals(h100.bill.wall_hours)},
            {"mi300x_hours", two_decimals(mi300x.bill.wall_hours)}}}};
}

}  // namespace

Json decision_json(const Study& study, const Decision& decision) {
  const Offer& baseline = study.offers[study.baseline];
  const ConvergenceGate& gate = study.convergence;
  Json job = volume_json(study.volume, baseline.rate);
  job["model"] = or_null(study.subject.label);
  job["seq_len"] = or_null(study.subject.seq_len);
  job["lora"] = study.subject.lora.has_value();
  Json json{
      {"schema", "accelbench.cost/1"},
      {"generated_at", utc_timestamp()},
      {"verdict", name_of(decision.advice)},
      {"reason", decision.reason},
      {"qualifications", decision.qualifications},
      {"recommended",
       decision.advice == Advice::recommended ? Json(study.offers[decision.cheapest].name) : Json()},
      {"baseline", baseline.name},
      {"job", job},
      {"convergence",
       {{"verdict", gate.verdict ? name_of(*gate.verdict) : "not_checked"},
        {"reason", gate.reason},
        {"files", gate.files},
        {"platforms", platforms_json(gate.platforms)},
        {"unchecked", platforms_json(decision.unchecked)}}},
      {"offers", Json::array()},
      {"sensitivity", Json::array()},
      {"assumed", Json::array()},
      {"warnings", decision.warnings},
  };
  for (const PricedOffer& priced : decision.offers) json["offers"].push_back(offer_json(priced));
  for (const Sensitivity& input : decision.sensitivity) {
    json["sensitivity"].push_back({{"offer", or_null(input.offer)},
                                   {"input", input.input},
                                   {"swing_usd", input.swing},
                                   {"changes_cheapest", input.changes_cheapest}});
  }
  for (const Assumption& assumed : study.assumed)
    json["assumed"].push_back({{"key", assumed.key}, {"value", assumed.value}});
  if (study.is_script_config) json.update(script_json(decision.offers[0], decision.offers[1]));
  return json;
}

}  // namespace accelbench::cost
