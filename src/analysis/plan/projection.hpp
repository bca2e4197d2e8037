// The step time of a whole model on many devices, with all that it assumes.
#pragma once

#include "analysis/plan/slice.hpp"
#include "job/fitting.hpp"

namespace accelbench {

struct PlannedDevice {
  std::string name;
  Capacity capacity;
  std::optional<Accelerator> datasheet;
};

/// The MFU of a projection that is given none. It is an assumption, and no measurement.
inline constexpr double kDefaultMfu = 0.4;

/// Devices of one kind, and what is known or assumed of their speed.
struct Cluster {
  PlannedDevice device;
  int64_t devices = 1;
  Fabric fabric;
  std::optional<double> mfu;          ///< of one device that neither waits nor recomputes
  std::vector<MeasuredSlice> slices;  ///< none, or two that replace the MFU
};

/// The same step on better adapters.
struct FasterNetwork {
  Network given;
  Network doubled;
  double doubled_seconds;
  double unlimited_seconds;
};

struct ProjectedStep {
  StepTime time;
  std::optional<double> assumed_mfu;
  std::optional<FasterNetwork> network;
  std::optional<Interval> spread;  ///< the interval of the rate, as factors of it, if both slices have one
  std::vector<std::string> assumptions;
  std::vector<std::string> warnings;
};

// Both throw BadInput for slices that are not of the job, or if there are none and the peak is unknown.

MeasuredPace pace_on(const Cluster& cluster, const Job& job);
ProjectedStep project_step(const PlannedJob& planned, const Cluster& cluster);

}  // namespace accelbench
