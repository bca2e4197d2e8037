#include "bench/telemetry.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "result/statistics.hpp"
#include "util/clock.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

constexpr auto kReadingInterval = std::chrono::milliseconds(100);
constexpr double kNotableThrottling = 0.1;

std::optional<double> joules_in(const ReadingSpan& span) {
  const std::optional<double> first = span.front().reading.joules;
  const std::optional<double> last = span.back().reading.joules;
  if (first && last && *last > *first) return *last - *first;
  double joules = 0;
  for (size_t i = 1; i < span.size(); ++i) {
    if (!span[i - 1].reading.watts || !span[i].reading.watts) return std::nullopt;
    joules +=
        (*span[i - 1].reading.watts + *span[i].reading.watts) / 2 * (span[i].time_s - span[i - 1].time_s);
  }
  return joules;
}

std::optional<double> over_readings(const std::vector<ReadingSpan>& spans,
                                    std::optional<double> Reading::* field,
                                    double (*summary)(std::span<const double>)) {
  std::vector<double> values;
  for (const ReadingSpan& span : spans) {
    for (const TimedReading& timed : span) {
      if (timed.reading.*field) values.push_back(*(timed.reading.*field));
    }
  }
  return values.empty() ? std::nullopt : std::optional(summary(values));
}

std::vector<ReadingSpan> readings_within(const std::vector<ReadingSpan>& spans,
                                         const std::vector<Interval>& windows_s) {
  std::vector<ReadingSpan> kept;
  for (const ReadingSpan& span : spans) {
    for (const Interval& window : windows_s) {
      const auto first = std::ranges::lower_bound(span, window.low, {}, &TimedReading::time_s);
      const auto end = std::ranges::upper_bound(span, window.high, {}, &TimedReading::time_s);
      if (end - first > 1) kept.emplace_back(first, end);
    }
  }
  return kept;
}

}  // namespace

Telemetry summarise_telemetry(const std::string& source, const std::vector<ReadingSpan>& spans,
                              Warnings& warnings) {
  const auto least = [](std::span<const double> values) { return std::ranges::min(values); };
  const auto most = [](std::span<const double> values) { return std::ranges::max(values); };
  Telemetry found{
      .source = source,
      .joules = 0,
      .max_watts = over_readings(spans, &Reading::watts, most),
      .limit_watts = over_readings(spans, &Reading::limit_watts, most),
      .max_celsius = over_readings(spans, &Reading::celsius, most),
      .mean_core_mhz = over_readings(spans, &Reading::core_mhz, mean),
      .min_core_mhz = over_readings(spans, &Reading::core_mhz, least),
      .mean_memory_mhz = over_readings(spans, &Reading::memory_mhz, mean),
  };
  double seconds = 0;
  double throttled = 0;
  double capped = 0;
  std::set<std::string> reasons;
  for (const ReadingSpan& span : spans) {
    const std::optional<double> joules = joules_in(span);
    found.joules = joules && found.joules ? std::optional(*found.joules + *joules) : std::nullopt;
    seconds += span.back().time_s - span.front().time_s;
    found.readings += std::ssize(span);
    for (const TimedReading& timed : span) {
      capped += timed.reading.is_power_capped ? 1 : 0;
      throttled += timed.reading.throttled_by.empty() ? 0 : 1;
      reasons.insert(timed.reading.throttled_by.begin(), timed.reading.throttled_by.end());
    }
  }
  // A virtual function of a GPU reports zero power.
  if (found.joules <= 0.0) found.joules.reset();
  if (found.joules) found.mean_watts = *found.joules / seconds;
  found.power_capped_share = capped / static_cast<double>(found.readings);
  found.throttled_share = throttled / static_cast<double>(found.readings);
  found.throttled_by = {reasons.begin(), reasons.end()};
  if (found.throttled_share > kNotableThrottling) {
    warnings.add(fmt::format(
        "the device was throttled for {} of the timed steps ({}): a node with other power or cooling will "
        "give another rate",
        percent(*found.throttled_share, 0), join(found.throttled_by)));
  }
  return found;
}

void warn_of_low_power_limit(const Telemetry& telemetry, const Accelerator& datasheet, Warnings& warnings) {
  // A virtual function of a GPU reports a limit of zero.
  if (!(telemetry.limit_watts > 0.0) || !datasheet.watts || *telemetry.limit_watts > 0.99 * *datasheet.watts)
    return;
  warnings.add(
      fmt::format("the device's power limit is {} W, below the {:g} W of its datasheet: a node with the full "
                  "limit may be faster",
                  fixed(*telemetry.limit_watts, 0), *datasheet.watts));
}

void TelemetrySampler::take_reading() { spans_.back().push_back({monotonic_seconds(), sensor_->read()}); }

void TelemetrySampler::set_running(bool running) {
  if (!sensor_ || running == thread_.joinable()) return;
  if (!running) {
    thread_ = {};
    take_reading();
    return;
  }
  spans_.emplace_back();
  take_reading();
  thread_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any woken;
    while (!woken.wait_for(lock, stop, kReadingInterval, [&] { return stop.stop_requested(); }))
      take_reading();
  });
}

std::optional<Telemetry> TelemetrySampler::finish(Warnings& warnings,
                                                  const std::vector<Interval>& windows_s) {
  set_running(false);
  if (!windows_s.empty()) spans_ = readings_within(spans_, windows_s);
  if (spans_.empty()) return std::nullopt;
  return summarise_telemetry(sensor_->source(), spans_, warnings);
}

}  // namespace accelbench
