#include "analysis/cost/terms.hpp"

#include "util/text.hpp"

namespace accelbench::cost {
namespace {

std::vector<TermKey> pricing_keys(PricingKind pricing, const KnownTerms& known) {
  const TermKey hourly_cost{"hourly_cost", &Terms::hourly_cost, Range::positive};
  const TermKey idle_share{"idle_share", &Terms::idle_share, Range::share, 0};
  if (pricing == PricingKind::spot) {
    return {
        hourly_cost,
        {"preemptions_per_hour", &Terms::preemptions_per_hour, Range::positive},
        {"restart_minutes", &Terms::restart_minutes, Range::not_negative},
        {"restore_seconds", &Terms::restore_seconds, Range::not_negative, known.restore_seconds.value_or(0)},
        {"reacquire_minutes", &Terms::reacquire_minutes, Range::not_negative, 0},
        {"checkpoint_seconds", &Terms::checkpoint_seconds, Range::positive, known.checkpoint_seconds},
        {"checkpoint_interval_minutes", &Terms::checkpoint_interval_minutes, Range::positive}};
  }
  if (pricing == PricingKind::reserved) {
    return {hourly_cost,
            {"discount", &Terms::discount, Range::share},
            {"term_months", &Terms::term_months, Range::positive},
            {"minimum_spend", &Terms::minimum_spend, Range::not_negative, 0},
            idle_share};
  }
  if (pricing == PricingKind::owned) {
    return {{"purchase_cost", &Terms::purchase_cost, Range::positive},
            {"depreciation_years", &Terms::depreciation_years, Range::positive},
            {"resale_share", &Terms::resale_share, Range::share, 0},
            {"upkeep_per_year", &Terms::upkeep_per_year, Range::not_negative, 0},
            {"watts", &Terms::watts, Range::positive, known.watts},
            {"pue", &Terms::pue, Range::one_or_more},
            {"cost_per_kwh", &Terms::cost_per_kwh, Range::not_negative},
            idle_share};
  }
  return {hourly_cost};
}

struct Extra {
  TermKey amount;
  std::optional<TermKey> unit_price;
};

std::vector<Extra> extra_keys() {
  const auto amount = [](const char* key, double Terms::* value) {
    return TermKey{key, value, Range::not_negative, 0};
  };
  const auto price = [](const char* key, double Terms::* value) {
    return TermKey{key, value, Range::not_negative};
  };
  return {
      {amount("migration_cost", &Terms::migration_cost)},
      {amount("validation_cost", &Terms::validation_cost)},
      {amount("engineer_hours", &Terms::engineer_hours),
       price("engineer_hourly_cost", &Terms::engineer_hourly_cost)},
      {amount("storage_gb", &Terms::storage_gb),
       price("storage_cost_per_gb_month", &Terms::storage_cost_per_gb_month)},
      {amount("egress_gb", &Terms::egress_gb), price("egress_cost_per_gb", &Terms::egress_cost_per_gb)},
      {amount("interconnect_hourly_cost", &Terms::interconnect_hourly_cost)},
      {amount("queue_wait_hours", &Terms::queue_wait_hours),
       amount("queue_hourly_cost", &Terms::queue_hourly_cost)},
      {{"contingency", &Terms::contingency, Range::share, 0}},
  };
}

void read_term(const ConfigObject& config, const TermKey& term, Terms& terms) {
  terms.*term.value = config.within_or(term.key, term.range, term.fallback);
}

void read_pricing(const ConfigObject& config, const KnownTerms& known, Offer& offer) {
  offer.pricing = config.choice_or("kind", PricingKind::on_demand);
  const std::vector<TermKey> keys = pricing_keys(offer.pricing, known);
  std::vector<std::string> names{"kind"};
  for (const TermKey& term : keys) names.emplace_back(term.key);
  config.allow_only(names, "the kind " + in_quotes(name_of(offer.pricing)));

  const bool is_reserved = offer.pricing == PricingKind::reserved;
  offer.shares_term = is_reserved && config.find("idle_share") != nullptr;
  for (const TermKey& term : keys) {
    if (term.value == &Terms::checkpoint_interval_minutes && config.find(term.key) == nullptr) {
      config.assume(term.key, "the best");
    } else if (term.value == &Terms::idle_share && is_reserved && !offer.shares_term) {
      config.assume(term.key, "all that the job leaves");
    } else {
      read_term(config, term, offer.terms);
    }
  }
}

void read_extras(const ConfigObject& config, Terms& terms) {
  const std::vector<Extra> extras = extra_keys();
  std::vector<std::string> names;
  for (const auto& [amount, unit_price] : extras) {
    names.emplace_back(amount.key);
    if (unit_price) names.emplace_back(unit_price->key);
  }
  config.allow_only(names, "extras");
  for (const auto& [amount, unit_price] : extras) {
    read_term(config, amount, terms);
    if (!unit_price) continue;
    if (config.find(amount.key) != nullptr) {
      read_term(config, *unit_price, terms);
    } else if (config.find(unit_price->key) != nullptr) {
      config.refuse(unit_price->key, fmt::format("it would charge nothing without {}", amount.key));
    }
  }
}

}  // namespace

std::vector<TermKey> term_keys(PricingKind pricing) {
  std::vector<TermKey> keys = pricing_keys(pricing, {});
  for (const auto& [amount, unit_price] : extra_keys()) {
    keys.push_back(amount);
    if (unit_price) keys.push_back(*unit_price);
  }
  return keys;
}

void read_terms(const ConfigObject& config, const KnownTerms& known, Offer& offer) {
  config.required("pricing", config.object("pricing"));
  read_pricing(config.child("pricing"), known, offer);
  read_extras(config.child("extras"), offer.terms);
}

}  // namespace accelbench::cost
