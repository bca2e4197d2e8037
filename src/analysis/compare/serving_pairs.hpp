// Which serving points are held against which.
#pragma once

#include "analysis/serving/workloads.hpp"

namespace accelbench {

/// The points that have a speed, with the repeats of one setup and load together.
std::vector<serving::Points> repeats_among(const serving::Points& points);

/// Such as "the loads, 8 requests at a time and 32 requests at a time". Empty if workload and load are alike.
std::string point_difference(const serving::Point& first, const serving::Point& second);

/// Names a point by its load, and by whatever else sets it apart from the others of its side.
class PointNames {
 public:
  explicit PointNames(const serving::Points& side);

  std::string operator()(const serving::Point& point) const;
  bool has_one_workload() const { return !has_workloads_; }
  /// Only its precision, devices and settings.
  std::string setup(const serving::Point& point) const;

 private:
  std::set<std::string> settings_;
  bool has_scenarios_ = false, has_precisions_ = false, has_sizes_ = false, has_workloads_ = false;
};

struct ServingPair {
  const serving::Points* reference;
  const serving::Points* candidate;
};

/// Among like points, those that are each other's nearest in precision, devices and settings. Throws BadInput
/// if there are too many.
std::vector<ServingPair> like_pairs(const std::vector<serving::Points>& references,
                                    const std::vector<serving::Points>& candidates);

/// The two values of each setting in which they differ. A null is one that a file does not give.
std::map<std::string, std::pair<Json, Json>> differing_settings(const serving::Point& first,
                                                                const serving::Point& second);

}  // namespace accelbench
