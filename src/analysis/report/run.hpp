// A run as the report sees it: what `compare` reads, and the measurements that only the page shows.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/optional_fields.hpp"
#include "analysis/report/setup.hpp"
#include "result/statistics.hpp"

namespace accelbench::report {

struct RankTime {
  int64_t rank;
  std::string host;
  std::optional<double> step_time_s;
  std::optional<double> communication_share;
  std::optional<double> straggles_by;  ///< a fraction
};

struct Timing {
  std::optional<double> tflops;
  std::optional<double> mfu;
  std::optional<double> median_step_s;
  std::optional<double> p99_step_s;
  std::map<std::string, double> phase_shares;
  std::vector<RankTime> ranks;
};

struct Footprint {
  std::optional<double> peak_bytes;
  std::optional<double> model_state_bytes;
  std::optional<double> capacity_bytes;
  CheckpointTimes checkpoints;
};

struct Power {
  std::optional<double> tokens_per_joule;
  std::optional<double> mean_watts;
  std::optional<double> limit_watts;
  std::optional<double> max_celsius;
  std::optional<double> throttled_share;
};

struct Run {
  RunFile file;
  Setup setup;
  std::string name;                  ///< tells it from the others of its kind
  std::optional<int64_t> started_s;  ///< since 1970, in UTC
  int64_t ranks = 1;
  Timing timing;
  Footprint footprint;
  Power power;
  std::vector<std::string> warnings;

  bool has_fault() const { return !setup.text(Facet::fault).empty(); }
  /// Whether it is a throughput run that finished, and did all the work.
  bool is_timed() const {
    return file.kind == "throughput" && file.status == "complete" && file.rates && !has_fault();
  }
  double tokens_per_s() const { return file.rates->tokens_per_s; }
  const std::optional<Interval>& tokens_interval() const { return file.rates->interval; }
};

using Runs = std::vector<const Run*>;

/// Throws BadInput.
Run read_run(const Fields& fields, const std::filesystem::path& path);

}  // namespace accelbench::report
