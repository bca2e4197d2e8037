// The rate of one device from another tool's log, with the facts that the log lacks.
#include <algorithm>

#include "analysis/compare/soundness.hpp"
#include "analysis/cost/config.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

using Work = SpeedMeasure::Work;
using Scope = SpeedMeasure::Scope;

const LoggedSpeed& speed_to_price(const RunFile& run, Unit unit) {
  if (const std::string refusal = run.speed_refusal(); !refusal.empty())
    throw BadInput(fmt::format("{}: {}", run.log.name, refusal));
  if (Comparison alone; !check_soundness({&run}, alone))
    throw BadInput(alone.checks.front().detail + ", so the run has no speed");
  const Work wanted = unit == Unit::tokens ? Work::tokens : Work::samples;
  const LoggedSpeed& best = *std::ranges::max_element(run.log.speeds, {}, [&](const LoggedSpeed& speed) {
    return std::pair(speed.measure->scope != Scope::unknown, speed.measure->work == wanted);
  });
  if (best.measure->scope != Scope::unknown) return best;
  throw BadInput(fmt::format("{}: {} may be the rate of one device or of all; state the offer's {} instead",
                             run.log.name, best.measure->name, rate_key(Unit::tokens)));
}

}  // namespace

void read_logged_rate(const ConfigObject& config, const RunFile& run, Unit unit, Offer& offer) {
  constexpr int64_t kMost = 1'000'000'000;
  const auto& [measure, logged] = speed_to_price(run, unit);
  const std::optional<int64_t> devices = config.integer("log_devices", 1, kMost);
  const std::optional<int64_t> batch = config.integer("log_global_batch", 1, kMost);
  const std::string held = fmt::format("{} gives {}", run.log.name, measure->unit());
  if (measure->scope == Scope::job && !devices)
    config.refuse("log_devices", held + ", so say how many devices it ran on");
  if ((measure->work == Work::steps) != batch.has_value())
    config.refuse("log_global_batch",
                  held + (batch ? ", so leave the key out" : ", so say how many samples a step had"));

  const double rate = logged.rate * static_cast<double>(batch.value_or(1)) /
                      static_cast<double>(measure->scope == Scope::job ? *devices : 1);
  offer.logged_measure = measure;
  offer.rate = {.source = RateSource::measured, .file = run.path.string(), .devices = devices};
  (measure->work == Work::tokens ? offer.rate.tokens_per_s : offer.rate.samples_per_s) = rate;
  if (logged.noise) offer.rate.spread = logged.noise->interval_around(1);
}

void require_like_measures(const std::vector<Offer>& offers) {
  const auto measure_of = [](const Offer& offer) {
    return offer.logged_measure != nullptr ? offer.logged_measure->name : "accelbench's own timing";
  };
  const Offer* first = nullptr;
  for (const Offer& offer : offers) {
    if (offer.rate.source == RateSource::stated) continue;
    if (first == nullptr) first = &offer;
    if (offer.logged_measure == first->logged_measure) continue;
    throw BadInput(fmt::format("not comparable: the speeds are not measured alike: {} has {}, and {} has {}",
                               first->rate.file, measure_of(*first), offer.rate.file, measure_of(offer)));
  }
}

}  // namespace accelbench::cost
