// The serving points of all files, sorted so that only like stands beside like.
#pragma once

#include "analysis/report/chart.hpp"
#include "analysis/serving/workloads.hpp"

namespace accelbench::report {

/// One set-up at its several loads.
struct ServingLine {
  std::string name;      ///< tells it from the other lines of its workload
  std::string settings;  ///< of the engine, where they differ within the workload
  std::vector<const serving::Results*> files;
  serving::Points points;  ///< by rising load
};

using ServingWorkload = std::vector<ServingLine>;

/// A tool may write a file for each load, so files of one name and set-up share a line unless a load repeats.
std::vector<ServingWorkload> serving_workloads(const std::vector<serving::Results>& files);
/// Against the time per token and the time to the first, as far as two points have them.
std::vector<Chart> latency_charts(const ServingWorkload& lines);

}  // namespace accelbench::report
