// A speed from a file: a throughput result, or a plan with a projection.
#pragma once

#include "analysis/cost/offer.hpp"
#include "job/job.hpp"
#include "result/result.hpp"

namespace accelbench::cost {

inline constexpr double kNotablePadding = 0.01;

struct RateFile {
  recorded::Result result;
  Rate rate;
  double real_share = 1;  ///< of its samples' tokens; the rest was padding

  int64_t seq_len() const { return *result.workload.count("seq_len"); }
  std::optional<Precision> precision() const { return value_named<Precision>(result.precision()); }
};

/// The rate's spread is that of `unit`. Throws BadInput unless the file holds a sound rate.
RateFile read_rate_file(const std::filesystem::path& path, Unit unit);

}  // namespace accelbench::cost
