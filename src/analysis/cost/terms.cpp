#include "analysis/cost/terms.hpp"

#include "util/text.hpp"

namespace accelbench::cost {
namespace {

std::vector<TermKey> pricing_keys(PricingKind pricing) {
  const TermKey hourly_cost{"hourly_cost", &Terms::hourly_cost, Range::positive};
  if (pricing == PricingKind::spot) {
    return {
        hourly_cost,
        {"preemptions_per_hour", &Terms::preemptions_per_hour, Range::positive},
        {"restart_minutes", &Terms::restart_minutes, Range::not_negative},
        {"restore_seconds", &Terms::restore_seconds, Range::not_negative, 0},
        {"reacquire_minutes", &Terms::reacquire_minutes, Range::not_negative, 0},
        {"checkpoint_seconds", &Terms::checkpoint_seconds, Range::positive},
        {"checkpoint_interval_minutes", &Terms::checkpoint_interval_minutes, Range::positive, 0, "the best"}};
  }
  if (pricing == PricingKind::reserved) {
    return {hourly_cost,
            {"discount", &Terms::discount, Range::share, 0},
            {"term_months", &Terms::term_months, Range::positive},
            {"minimum_spend", &Terms::minimum_spend, Range::not_negative, 0},
            {"idle_share", &Terms::idle_share, Range::share, 0, "all that the job leaves"}};
  }
  if (pricing == PricingKind::owned) {
    return {{"purchase_cost", &Terms::purchase_cost, Range::positive},
            {"depreciation_years", &Terms::depreciation_years, Range::positive},
            {"resale_share", &Terms::resale_share, Range::share, 0},
            {"upkeep_per_year", &Terms::upkeep_per_year, Range::not_negative, 0},
            {"watts", &Terms::watts, Range::positive},
            {"pue", &Terms::pue, Range::one_or_more},
            {"cost_per_kwh", &Terms::cost_per_kwh, Range::not_negative},
            {"idle_share", &Terms::idle_share, Range::share, 0}};
  }
  return {hourly_cost};
}

std::vector<TermKey> extra_keys() {
  return {
      {"migration_cost", &Terms::migration_cost, Range::not_negative, 0},
      {"validation_cost", &Terms::validation_cost, Range::not_negative, 0},
      {"engineer_hours", &Terms::engineer_hours, Range::not_negative, 0},
      {.key = "engineer_hourly_cost", .value = &Terms::engineer_hourly_cost, .price_of = "engineer_hours"},
      {"storage_gb", &Terms::storage_gb, Range::not_negative, 0},
      {.key = "storage_cost_per_gb_month",
       .value = &Terms::storage_cost_per_gb_month,
       .price_of = "storage_gb"},
      {"egress_gb", &Terms::egress_gb, Range::not_negative, 0},
      {.key = "egress_cost_per_gb", .value = &Terms::egress_cost_per_gb, .price_of = "egress_gb"},
      {"interconnect_hourly_cost", &Terms::interconnect_hourly_cost, Range::not_negative, 0},
      {"queue_wait_hours", &Terms::queue_wait_hours, Range::not_negative, 0},
      {.key = "queue_hourly_cost",
       .value = &Terms::queue_hourly_cost,
       .fallback = 0,
       .price_of = "queue_wait_hours"},
      {"contingency", &Terms::contingency, Range::share, 0}};
}

constexpr const char* kNodePrice = "node_hourly_cost";

double share_of_node_price(const ConfigObject& pricing, const ConfigObject& config, const Offer& offer) {
  if (pricing.find("hourly_cost") != nullptr) pricing.refuse(kNodePrice, "give either it or hourly_cost");
  if (config.find("devices_per_node") == nullptr)
    config.refuse("devices_per_node", fmt::format("{} needs it", kNodePrice));
  return *pricing.positive(kNodePrice) / static_cast<double>(offer.devices_per_node);
}

}  // namespace

std::vector<TermKey> term_keys(PricingKind pricing) {
  std::vector<TermKey> keys = pricing_keys(pricing);
  for (const TermKey& extra : extra_keys()) keys.push_back(extra);
  return keys;
}

void read_terms(const ConfigObject& config, const Terms& known, const Demand& demand, Offer& offer) {
  const auto read = [&](const ConfigObject& object, const std::vector<TermKey>& keys,
                        std::vector<std::string> allowed, const std::string& owner) {
    for (const TermKey& term : keys) allowed.emplace_back(term.key);
    object.allow_only(allowed, owner);
    for (const TermKey& term : keys) {
      const bool is_given = object.find(term.key) != nullptr;
      if (term.value == &Terms::hourly_cost && object.find(kNodePrice) != nullptr) {
        offer.terms.hourly_cost = share_of_node_price(object, config, offer);
      } else if (term.value == &Terms::checkpoint_seconds && !demand.tunes() && !is_given) {
        continue;
      } else if (term.value == &Terms::idle_share && demand.is_year && !is_given) {
        object.assume(term.key, "all that the year leaves");
      } else if (term.price_of != nullptr && object.find(term.price_of) == nullptr) {
        if (is_given)
          object.refuse(term.key, fmt::format("it would charge nothing without {}", term.price_of));
      } else if (term.if_absent != nullptr && !is_given) {
        object.assume(term.key, term.if_absent);
      } else {
        offer.terms.*term.value =
            object.number_or(term.key, term.range, known.*term.value > 0 ? known.*term.value : term.fallback);
      }
    }
  };
  const ConfigObject pricing = config.with(config.required("pricing", config.object("pricing")));
  offer.pricing = static_cast<PricingKind>(pricing.index_or_first("kind", names_of<PricingKind>()));
  offer.shares_term = pricing.find("idle_share") != nullptr;
  std::vector<std::string> others{"kind"};
  if (offer.pricing != PricingKind::owned) others.emplace_back(kNodePrice);
  read(pricing, pricing_keys(offer.pricing), others, "the kind " + in_quotes(name_of(offer.pricing)));
  read(config.with(config.part("extras")), extra_keys(), {}, "extras");
}

}  // namespace accelbench::cost
