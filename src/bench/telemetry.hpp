// What a device's sensors said while it was being timed.
#pragma once

#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "result/sections.hpp"
#include "util/log.hpp"
#include "vendor/telemetry/sensor.hpp"

namespace accelbench {

struct TimedReading {
  double time_s;
  Reading reading;
};

/// The readings of one timed region, with one at each of its edges.
using ReadingSpan = std::vector<TimedReading>;

using recorded::Telemetry;

/// Energy comes from the device's counter where it has one, else from integrating power. Warns of throttling.
Telemetry summarise_telemetry(const std::string& source, const std::vector<ReadingSpan>& spans,
                              Warnings& warnings);

void warn_of_low_power_limit(const Telemetry& telemetry, const Accelerator& datasheet, Warnings& warnings);

/// Reads a sensor ten times a second, on a thread of its own, while it is running.
class TelemetrySampler {
 public:
  /// With a null sensor it does nothing.
  explicit TelemetrySampler(std::unique_ptr<Sensor> sensor) : sensor_(std::move(sensor)) {}

  void set_running(bool running);
  /// Stops it. With `windows_s`, which ascend on the monotonic clock, only the readings within them count.
  /// Nothing if there are none.
  std::optional<Telemetry> finish(Warnings& warnings, const std::vector<Interval>& windows_s = {});

 private:
  void take_reading();

  std::unique_ptr<Sensor> sensor_;
  std::vector<ReadingSpan> spans_;
  std::jthread thread_;
};

}  // namespace accelbench
