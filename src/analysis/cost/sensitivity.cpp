// Which inputs the answer depends on most, and how far each can move before another offer wins.
#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

#include "analysis/cost/pricing.hpp"
#include "analysis/cost/terms.hpp"

namespace accelbench::cost {
namespace {

constexpr double kLargestShare = 0.999;
/// Flips are sought among the inputs of the first few offers, from a tenth of each to ten times it.
constexpr size_t kOffersSearched = 8;
constexpr double kWidestFactor = 10;
constexpr double kFlipScanRatio = 1.01;

/// Gives nothing for an offer that the input leaves as it is.
using Repricing = std::function<std::optional<Bill>(const Offer&, double factor)>;

double scaled_within_range(const TermKey& term, double value, double factor) {
  if (term.range == Range::share) return std::min(value * factor, std::max(value, kLargestShare));
  return term.range == Range::one_or_more ? std::max(value * factor, 1.0) : value * factor;
}

struct Contest {
  const std::vector<Offer>* offers;
  size_t cheapest;
  std::vector<double> usual_totals;

  /// What the next offer costs more than the cheapest, and which it is. For a lone offer, its total.
  std::pair<double, size_t> lead(const Repricing& reprice, double factor) const {
    double own = 0;
    std::pair<double, size_t> next{HUGE_VAL, cheapest};
    for (size_t i = 0; i < offers->size(); ++i) {
      const std::optional<Bill> bill = reprice((*offers)[i], factor);
      const double total = bill ? bill->total() : usual_totals[i];
      if (i == cheapest) own = total;
      if (i != cheapest && total < next.first) next = {total, i};
    }
    return {offers->size() == 1 ? own : next.first - own, next.second};
  }

  /// Totals jump at whole terms and replicas, so the factors are scanned outwards.
  void find_flip(const Repricing& reprice, Sensitivity& input) const {
    const double tie = -kEqualTotals * usual_totals[cheapest];
    const auto holds = [&](double factor) { return !(lead(reprice, factor).first < tie); };
    for (const double ratio : {kFlipScanRatio, 1 / kFlipScanRatio}) {
      for (int step = 1; std::pow(kFlipScanRatio, step) < kWidestFactor; ++step) {
        const double factor = std::pow(ratio, step);
        if (holds(factor)) continue;
        const double change = boundary(factor / ratio, factor, holds) - 1;
        if (!input.flips_at || std::abs(change) < std::abs(*input.flips_at)) {
          input.flips_at = change;
          input.flips_to = (*offers)[lead(reprice, factor).second].name;
        }
        break;
      }
    }
  }
};

bool share_serving(const Offer& a, const Offer& b) { return a.serving->file == b.serving->file; }
bool share_tuning(const Offer& a, const Offer& b) { return &a == &b || share_a_file(a.rate, b.rate); }

/// Another limit moves offers to other points, and lets them in or shuts them out.
void vary_limits(const CostConfig& config, Contest contest, std::vector<Sensitivity>& inputs) {
  std::vector<Offer> offers = config.offers;
  offers.insert(offers.end(), config.excluded_offers.begin(), config.excluded_offers.end());
  if (offers.size() == 1) return;
  contest.offers = &offers;
  using Limit = serving::LatencyLimit;
  for (const auto& [key, bound] :
       {std::pair("max_ttft_ms", &Limit::ttft_ms), {"max_tpot_ms", &Limit::tpot_ms}}) {
    if (!(config.limit.*bound)) continue;
    Sensitivity input{.input = key, .value = config.limit.*bound};
    const auto reprice = [&, bound = bound](Offer offer, double factor) {
      Limit limit = config.limit;
      *(limit.*bound) *= factor;
      serving::Points points;
      for (const serving::Point& point : *offer.serving->choices) points.push_back(&point);
      const serving::Point* best = best_point(points, limit);
      if (best == nullptr) return Bill{{.accelerators = HUGE_VAL}};
      offer.serving->point = *best;
      return bill_for(offer, config.demand);
    };
    contest.find_flip(reprice, input);
    input.changes_cheapest = input.flips_at && std::abs(*input.flips_at) <= kSensitivityStep;
    if (input.flips_at) inputs.push_back(input);
  }
}

}  // namespace

std::vector<Sensitivity> rank_inputs(const CostConfig& config, const std::vector<size_t>& ranked) {
  const std::vector<Offer>& offers = config.offers;
  const Demand& demand = config.demand;
  Contest contest{&offers, ranked.front()};
  for (const Offer& offer : offers) contest.usual_totals.push_back(bill_for(offer, demand).total());
  const double lead = contest.lead([](const Offer&, double) { return std::nullopt; }, 1).first;

  std::vector<Sensitivity> inputs;
  bool seeks_flip = offers.size() > 1;
  const auto vary = [&](Sensitivity input, const Repricing& reprice) {
    for (const double factor : {1 - kSensitivityStep, 1 + kSensitivityStep}) {
      const double moved = contest.lead(reprice, factor).first;
      input.swing = std::max(input.swing, std::abs(moved - lead));
      input.changes_cheapest = input.changes_cheapest || moved < 0;
    }
    if (seeks_flip) contest.find_flip(reprice, input);
    if (input.swing > 0 || input.flips_at) inputs.push_back(std::move(input));
  };
  if (demand.tunes()) {
    vary(
        {.input = demand.is_year ? "runs_per_month" : "training_" + name_of(demand.run.unit)},
        [&](const Offer& offer, double factor) { return bill_for(offer, demand.with_tuning_times(factor)); });
  }
  if (demand.serves()) {
    vary({.input = demand.is_year ? "output_tokens_per_month" : "output_tokens"},
         [&](const Offer& offer, double factor) {
           return bill_for(offer, demand.with_serving_times(factor));
         });
  }
  for (const Offer& varied : offers) {
    const auto searched = ranked | std::views::take(kOffersSearched);
    seeks_flip = offers.size() > 1 && std::ranges::count(searched, &varied - offers.data()) > 0;
    // Offers on one file share its speed, which counts as the first one's input.
    const auto vary_speed = [&](const char* name, double Speeds::* speed,
                                bool (*share)(const Offer&, const Offer&)) {
      const auto shares = [&](const Offer& offer) { return share(offer, varied); };
      if (&*std::ranges::find_if(offers, shares) != &varied) return;
      vary({varied.name, name}, [&](const Offer& offer, double factor) {
        Speeds speeds;
        speeds.*speed = factor;
        return shares(offer) ? std::optional(bill_for(offer, demand, speeds)) : std::nullopt;
      });
    };
    if (demand.tunes()) vary_speed("throughput", &Speeds::tuning, share_tuning);
    if (demand.serves()) vary_speed("serving_throughput", &Speeds::serving, share_serving);
    for (const TermKey& term : term_keys(varied.pricing)) {
      const double value = varied.terms.*term.value;
      if (value == 0) continue;
      vary({.offer = varied.name, .input = term.key, .value = value},
           [&](const Offer& offer, double factor) -> std::optional<Bill> {
             if (&offer != &varied) return std::nullopt;
             Offer changed = offer;
             changed.terms.*term.value = scaled_within_range(term, value, factor);
             return bill_for(changed, demand);
           });
    }
  }
  vary_limits(config, contest, inputs);
  std::ranges::stable_sort(inputs, std::greater(), &Sensitivity::swing);
  return inputs;
}

}  // namespace accelbench::cost
