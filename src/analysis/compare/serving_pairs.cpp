#include "analysis/compare/serving_pairs.hpp"

#include "util/text.hpp"

namespace accelbench {
namespace {

using serving::Point;
using serving::Points;

/// With no limit on concurrency or rate, every request is sent at once.
std::optional<int64_t> requests_at_once(const Point& point) {
  return point.concurrency || point.request_rate ? point.concurrency : point.completed_requests;
}

bool have_one_load(const Point& first, const Point& second) {
  return requests_at_once(first) == requests_at_once(second) && first.request_rate == second.request_rate;
}

bool are_like_points(const Point& first, const Point& second) {
  return have_one_load(first, second) && serving::workload_difference(first, second).empty();
}

/// Precision counts for most, which may show only in a checkpoint's name; then the number of devices, then
/// each setting that both give.
size_t setup_distance(const Point& first, const Point& second) {
  size_t distance = (first.precision != second.precision ? 2 * limits::kKeys : 0) +
                    (first.devices != second.devices ? limits::kKeys : 0);
  if (serving::model_name(first) != serving::model_name(second)) distance += 2 * limits::kKeys;
  for (const auto& [key, value] : first.settings) {
    const auto found = second.settings.find(key);
    if (found != second.settings.end() && found->second != value) ++distance;
  }
  return distance;
}

}  // namespace

std::vector<Points> repeats_among(const Points& points) {
  std::vector<Points> groups;
  for (const Point* point : points) {
    if (!point->has_speed()) continue;
    const auto found = std::ranges::find_if(groups, [&](const Points& group) {
      const Point& first = *group.front();
      return first.model == point->model && first.precision == point->precision &&
             first.devices == point->devices && are_like_points(first, *point) &&
             first.settings == point->settings;
    });
    (found == groups.end() ? groups.emplace_back() : *found).push_back(point);
  }
  return groups;
}

std::string point_difference(const Point& first, const Point& second) {
  if (std::string found = serving::workload_difference(first, second); !found.empty()) return found;
  if (have_one_load(first, second)) return "";
  const auto text = [](const Point& point) {
    const std::string load =
        serving::load_text({.concurrency = requests_at_once(point), .request_rate = point.request_rate});
    return load.empty() ? "one that is not known" : load;
  };
  return fmt::format("the loads, {} and {}", text(first), text(second));
}

PointNames::PointNames(const Points& side) : settings_(serving::varied_settings(side)) {
  for (const Point* point : side) {
    has_scenarios_ |= point->scenario != side.front()->scenario;
    has_precisions_ |= point->precision != side.front()->precision;
    has_sizes_ |= point->devices != side.front()->devices;
    has_workloads_ |= serving::model_name(*point) != serving::model_name(*side.front()) ||
                      !serving::workload_difference(*point, *side.front()).empty();
  }
}

std::string PointNames::operator()(const Point& point) const {
  std::vector<std::string> parts{has_scenarios_ ? replaced(name_of(point.scenario), "_", " ") : "",
                                 has_workloads_ ? serving::workload_text(point) : "",
                                 serving::load_text(point), setup(point)};
  std::erase(parts, "");
  return parts.empty() ? "all requests at once" : join(parts);
}

std::string PointNames::setup(const Point& point) const {
  std::vector<std::string> parts{has_precisions_ ? point.precision : "",
                                 has_sizes_ ? fmt::format("devices={}", point.devices) : "",
                                 serving::settings_text(point, settings_)};
  std::erase(parts, "");
  return join(parts, " ");
}

std::vector<ServingPair> like_pairs(const std::vector<Points>& references,
                                    const std::vector<Points>& candidates) {
  struct Like {
    size_t reference, candidate, distance;
  };
  std::vector<Like> all;
  std::vector<size_t> nearest_to_reference(references.size(), SIZE_MAX);
  std::vector<size_t> nearest_to_candidate(candidates.size(), SIZE_MAX);
  for (size_t r = 0; r < references.size(); ++r) {
    for (size_t c = 0; c < candidates.size(); ++c) {
      if (!are_like_points(*references[r].front(), *candidates[c].front())) continue;
      const size_t distance = setup_distance(*references[r].front(), *candidates[c].front());
      all.push_back({r, c, distance});
      nearest_to_reference[r] = std::min(nearest_to_reference[r], distance);
      nearest_to_candidate[c] = std::min(nearest_to_candidate[c], distance);
    }
  }
  std::vector<ServingPair> pairs;
  for (const auto& [r, c, distance] : all) {
    if (distance == nearest_to_reference[r] && distance == nearest_to_candidate[c])
      pairs.push_back({&references[r], &candidates[c]});
  }
  if (pairs.size() > limits::kServingPoints)
    limits::refuse_count("compare", "the number of like pairs of points", limits::kServingPoints);
  return pairs;
}

std::map<std::string, std::pair<Json, Json>> differing_settings(const Point& first, const Point& second) {
  std::map<std::string, std::pair<Json, Json>> all;
  for (const auto& [key, value] : first.settings) all[key].first = value;
  for (const auto& [key, value] : second.settings) all[key].second = value;
  std::erase_if(all, [](const auto& setting) { return setting.second.first == setting.second.second; });
  return all;
}

}  // namespace accelbench
