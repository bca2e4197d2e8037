// A speed from a file: a throughput result, or a plan with a projection.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/cost/offer.hpp"
#include "analysis/cost/terms.hpp"
#include "job/job.hpp"
#include "util/json.hpp"

namespace accelbench::cost {

inline constexpr double kNotablePadding = 0.01;

struct RateFile {
  Rate rate;
  double real_share = 1;  ///< of its samples' tokens; the rest was padding
  std::string accelerator;
  int64_t devices = 1;
  std::optional<Precision> precision;
  std::optional<double> memory_bytes;  ///< of one accelerator; nothing for a CPU, whose ranks share theirs
  double working_bytes = 0;            ///< a device's peak, less its share of the model's state
  KnownTerms known;
  std::vector<std::string> doubts;  ///< the run's warnings, or the projection's assumptions

  Json model;  ///< as `workload.model`
  Json data;   ///< what it is, not where it was
  int64_t seq_len = 0;
  Json lora;  ///< null for full fine-tuning
};

/// The key of one device's rate, in results and in offers.
std::string rate_key(Unit unit);

/// The rate's spread is that of `unit`. Throws BadInput unless the file holds a sound rate.
RateFile read_rate_file(const std::filesystem::path& path, Unit unit);

}  // namespace accelbench::cost
