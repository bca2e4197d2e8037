// Which nodes are slower than the median by more than the fleet's own spread explains.
#include <cmath>

#include "analysis/fleet/checks.hpp"
#include "util/text.hpp"

namespace accelbench::fleet {
namespace {

/// Of the logarithms' deviations from their median, without those that are far out, and over
/// `least_far`.
RateNoise noise_between(const std::vector<double>& deviations, double least_far) {
  constexpr double kDeviationsPerMad = 1.4826;
  std::vector<double> sizes = deviations;
  for (double& size : sizes) size = std::abs(size);
  const double far = std::max(4 * kDeviationsPerMad * median(sizes), least_far);
  std::vector<double> near = deviations;
  std::erase_if(near, [&](double deviation) { return std::abs(deviation) > far; });
  const auto count = static_cast<double>(near.size());
  return {variance_of_mean(near) * count, count - 1};
}

}  // namespace

void check_speeds(const Members& members, double least_slowdown, Fleet& fleet) {
  std::vector<MeasuredRate> rates;
  std::vector<double> deviations;
  for (const Member* member : members) {
    const recorded::Throughput& timing = *member->result().throughput;
    rates.push_back({timing.tokens_per_s, timing.noise()});
    deviations.push_back(std::log(timing.tokens_per_s));
  }
  const double centre = median(deviations);
  for (double& deviation : deviations) deviation -= centre;
  const double noise = 1 - std::exp(-chance_deviation(noise_between(deviations, least_slowdown), rates));
  fleet.median_tokens_per_s = std::exp(centre);
  fleet.slowdown_limit = std::max(least_slowdown, noise);

  for (size_t i = 0; i < members.size(); ++i) {
    Member& member = *members[i];
    member.relative_speed = std::exp(deviations[i]);
    const double slowdown = 1 - *member.relative_speed;
    // The allowance keeps a slowdown of exactly the limit from failing by rounding.
    if (slowdown <= least_slowdown + 1e-12) continue;
    std::string text = fmt::format("slow: {} below the median", percent(slowdown, 1));
    if (const auto& straggler = member.result().throughput->straggler)
      text += fmt::format(", and rank {} is its straggler", straggler->rank);
    if (const auto& sensed = member.result().telemetry; sensed && !sensed->throttled_by.empty())
      text += ", throttled by " + join(sensed->throttled_by);
    if (slowdown > noise) {
      member.standing.reasons.push_back(text);
    } else {
      member.standing.doubts.push_back(
          fmt::format("{}, but the noise allows {}; time more --steps", text, percent(noise, 1)));
    }
  }
}

}  // namespace accelbench::fleet
