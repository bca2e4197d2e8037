// How much faster or slower one set of serving results is than another, point by point.
#pragma once

#include "analysis/compare/comparison.hpp"
#include "analysis/compare/serving_pairs.hpp"

namespace accelbench {

inline constexpr const char* kServingKind = "serving";

/// Each side holds at least one result, all of one accelerator: repeats, or the parts of a sweep.
Comparison compare_serving(const std::vector<serving::Results>& references,
                           const std::vector<serving::Results>& candidates,
                           std::optional<double> max_slowdown);

/// What one pair showed.
struct JudgedPair {
  ServingPair pair;
  std::string name;    ///< tells it from the other pairs
  MeasuredRate ratio;  ///< of output tokens/s per device
  Check slowdown;
};

JudgedPair judge_pair(const ServingPair& pair, std::string name, std::optional<double> max_slowdown);
/// Adds the pairs side by side, to the table and to the JSON's `points`.
void add_serving_points(const std::vector<JudgedPair>& pairs, Comparison& comparison);

}  // namespace accelbench
