// What a throughput result says of the time that a few layers take.
#pragma once

#include <filesystem>

#include "result/statistics.hpp"
#include "util/json.hpp"

namespace accelbench {

/// Seconds of one rank: for a micro-batch in the first three, and for a step with unsharded weights in the
/// last.
struct WorkSeconds {
  double data;
  double forward;
  double backward;
  double optimiser;
};

struct MeasuredSlice {
  std::string file;
  std::string accelerator;
  Json workload;
  Json execution;
  int64_t layers;
  int64_t recomputed_layers;
  WorkSeconds seconds;
  Json device;
  std::optional<Interval> spread;  ///< the interval of its rate, as factors of it
  std::vector<std::string> warnings;
};

/// From a throughput result. Throws BadInput.
MeasuredSlice read_slice(const std::filesystem::path& path);

/// The options that give the whole model of a slice, as far as its file records them.
Json options_of(const MeasuredSlice& slice);

}  // namespace accelbench
