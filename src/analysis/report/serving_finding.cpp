// How fast the machines serve, in a clause.
#include "analysis/report/sections.hpp"
#include "analysis/serving/workloads.hpp"

namespace accelbench::report {
namespace {

using PointPair = std::pair<const serving::Point*, const serving::Point*>;

/// The best of each on the first workload that both served, among the loads that both were given.
std::optional<PointPair> best_like_points(const serving::Results& reference,
                                          const serving::Results& candidate) {
  const auto load_of = [](const serving::Point* point) {
    return std::pair(point->concurrency, point->request_rate);
  };
  const auto at_loads_of = [&](serving::Points points, const serving::Points& others) {
    std::erase_if(points, [&](const serving::Point* point) {
      return std::ranges::count(others, load_of(point), load_of) == 0;
    });
    return points;
  };
  const std::vector<serving::Points> others = serving::by_workload(candidate.points);
  for (const serving::Points& first : serving::by_workload(reference.points)) {
    for (const serving::Points& second : others) {
      if (!workload_difference(*first.front(), *second.front()).empty()) continue;
      if (const serving::Point* best = best_point(at_loads_of(first, second)))
        return PointPair{best, best_point(at_loads_of(second, first))};
    }
  }
  return std::nullopt;
}

bool is_reversed_at_some_load(const serving::Results& reference, const serving::Results& candidate,
                              const PointPair& best) {
  const auto is_faster = [](const serving::Point& a, const serving::Point& b) {
    return a.output_per_device() > b.output_per_device();
  };
  const auto is_beside = [](const serving::Point& point, const serving::Point& chosen) {
    return point.has_speed() && point.precision == chosen.precision && point.devices == chosen.devices &&
           workload_difference(point, chosen).empty();
  };
  for (const serving::Point& first : reference.points) {
    if (!is_beside(first, *best.first)) continue;
    for (const serving::Point& second : candidate.points) {
      if (first.concurrency == second.concurrency && first.request_rate == second.request_rate &&
          is_beside(second, *best.second) && is_faster(second, first) != is_faster(*best.second, *best.first))
        return true;
    }
  }
  return false;
}

Finding serving_ratio(const serving::Results& reference, const serving::Results& candidate,
                      const PointPair& points) {
  const auto [first, second] = points;
  const bool share_name = serving_name(reference) == serving_name(candidate);
  const std::string reference_name = share_name ? reference.name : serving_name(reference);
  const std::string candidate_name = share_name ? candidate.name : serving_name(candidate);
  const double ratio = second->output_per_device() / first->output_per_device();
  const bool is_noise = ratio * second->spread().low <= first->spread().high &&
                        ratio * second->spread().high >= first->spread().low;
  Finding finding{
      .figure = is_noise ? "Too close" : times_text(ratio),
      .detail = fmt::format("{} against {}: {} and {} output tokens a second for each device{}.",
                            candidate_name, reference_name, human_rate(second->output_per_device()),
                            human_rate(first->output_per_device()), after(", on ", workload_text(*first))),
      .subject = candidate_name,
      .claim = is_noise ? "does not serve measurably faster or slower than " + reference_name
                        : fmt::format("serves {} as fast as {}", times_text(ratio), reference_name)};
  if (!is_noise && is_reversed_at_some_load(reference, candidate, points)) {
    finding.claim += " at their best loads, though the order is reversed at another";
    finding.detail += fmt::format(" That is with {} and {}.", load_text(*second), load_text(*first));
  }
  if (const std::vector<std::string> unknown = unknown_facts(*first, *second); !unknown.empty())
    finding.claim += fmt::format(", if the results share their {}", join(unknown, " and "));
  if (!first->precision.empty() && !second->precision.empty() &&
      lowercase(first->precision) != lowercase(second->precision))
    finding.claim += fmt::format(", in {} against {}", second->precision, first->precision);
  return finding;
}

Finding serving_speed(const Inputs& inputs) {
  const serving::Results& reference = inputs.servings.front();
  std::vector<std::pair<const serving::Results*, PointPair>> rivals;
  for (const serving::Results& candidate : inputs.servings) {
    const std::optional<PointPair> points =
        &candidate == &reference ? std::nullopt : best_like_points(reference, candidate);
    if (points) rivals.emplace_back(&candidate, *points);
  }
  if (!rivals.empty()) {
    const auto [best, points] = std::ranges::max(rivals, {}, [](const auto& rival) {
      return rival.second.second->output_per_device() / rival.second.first->output_per_device();
    });
    Finding finding = serving_ratio(reference, *best, points);
    if (rivals.size() > 1)
      finding.caveats.push_back(
          fmt::format("this is the best of {} against the first", counted(rivals.size(), "result")));
    return finding;
  }
  const std::vector<serving::Points> workloads = serving::by_workload(reference.points);
  if (workloads.empty())
    return Finding{Tone::caution, "No speed", "No point made output without losing a request.",
                   serving_name(reference), "has no serving speed"};
  const serving::Point& best = *best_point(workloads.front());
  const std::string rate = human_rate(best.output_per_device());
  Finding finding{.figure = rate,
                  .detail = fmt::format("Output tokens a second for each device{}.",
                                        after(", on ", join_filled({workload_text(best), load_text(best)}))),
                  .subject = serving_name(reference),
                  .claim = fmt::format("serves {} output tokens a second for each device", rate)};
  if (inputs.servings.size() > 1)
    finding.caveats.emplace_back(
        "no other result has the same workload and load as the first, so none is compared");
  return finding;
}

}  // namespace

std::optional<Finding> serving_finding(const Inputs& inputs) {
  if (inputs.servings.empty()) return std::nullopt;
  Finding finding = serving_speed(inputs);
  for (const serving::Results& results : inputs.servings) {
    int64_t lost = 0;
    for (const serving::Point& point : results.points) lost += point.failed_requests.value_or(0);
    if (lost == 0) continue;
    finding.tone = Tone::caution;
    finding.claim += fmt::format("; {} lost {}", serving_name(results), counted(lost, "request"));
  }
  return finding;
}

}  // namespace accelbench::report
