// The expected cost of preemptions.
#include <algorithm>
#include <cmath>

#include "analysis/cost/bill.hpp"

namespace accelbench::cost {
namespace {

/// The t that minimises (e^(rate (t + save)) - 1) / t. With v = rate (t + save), it is where
/// v + e^-v - 1 = rate save; that is convex in v, so Newton's method closes in quickly from above.
double best_interval_hours(double rate, double save_hours) {
  const double risk = rate * save_hours;
  // Here the equation loses its digits, and its first-order root is as good.
  if (risk < 1e-16) return std::sqrt(2 * risk) / rate;
  double v = risk + std::sqrt(2 * risk);
  for (int step = 0; step < 5; ++step) v += (v + std::expm1(-v) - risk) / std::expm1(-v);
  return -std::expm1(-v) / rate;
}

}  // namespace

SpotRun expected_spot_run(const Terms& terms, double work_hours) {
  const double rate = terms.preemptions_per_hour;
  const double save_hours = terms.checkpoint_seconds / kSecondsPerHour;
  const double restart_hours = terms.restart_hours();
  const double best_hours = best_interval_hours(rate, save_hours);
  const double chosen_hours = terms.checkpoint_interval_minutes / kMinutesPerHour;
  const double interval_hours = chosen_hours > 0 ? chosen_hours : best_hours;

  SpotRun run{.interval_minutes = interval_hours * kMinutesPerHour,
              .best_interval_minutes = best_hours * kMinutesPerHour};
  const double saves = std::max(std::ceil(work_hours / interval_hours) - 1, 0.0);
  run.saving_hours = saves * save_hours;

  // A stretch of length L is cut short e^(rate L) - 1 times, on average, before it gets through.
  double setbacks = std::expm1(rate * std::max(work_hours - saves * interval_hours, 0.0));
  if (saves > 0) setbacks += saves * std::expm1(rate * (interval_hours + save_hours));
  run.lost_hours = std::max(setbacks / rate - work_hours - run.saving_hours, 0.0);
  run.restart_hours = setbacks * std::expm1(rate * restart_hours) / rate;
  run.preemptions = setbacks * std::exp(rate * restart_hours);
  run.waiting_hours = run.preemptions * terms.reacquire_minutes / kMinutesPerHour;
  return run;
}

}  // namespace accelbench::cost
