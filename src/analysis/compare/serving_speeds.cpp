#include "analysis/compare/serving_speeds.hpp"

#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

using serving::Point;
using serving::Points;
using ServingFiles = std::vector<serving::Results>;

struct ServingSide {
  const char* role;
  Points points;
  PointNames names{points};
  std::vector<Points> repeats = repeats_among(points);
};

Points points_of(const ServingFiles& files) {
  Points points;
  for (const serving::Results& file : files) {
    for (const Point& point : file.points) points.push_back(&point);
    if (points.size() > limits::kServingPoints)
      limits::refuse_count(file.name, "the number of points on its side", limits::kServingPoints);
  }
  return points;
}

void describe_side(const ServingFiles& files, std::vector<std::string>& labels, Comparison& comparison) {
  for (const serving::Results& file : files) {
    const std::string& name = file.label.empty() ? file.accelerator : file.label;
    labels.push_back(name.empty() ? file.name : fmt::format("{} ({})", file.name, name));
    for (const std::string& warning : file.warnings)
      comparison.warn(fmt::format("{}: {}", file.name, warning));
  }
}

std::string files_refusal(const ServingFiles& references, const ServingFiles& candidates) {
  std::vector<std::string> names;
  for (const ServingFiles* side : {&references, &candidates}) {
    const serving::Results* named = nullptr;
    for (const serving::Results& file : *side) {
      if (std::ranges::any_of(names, [&](const std::string& name) { return same_file(name, file.name); }))
        return file.name + " is given twice, and a run cannot be a check on itself";
      names.push_back(file.name);
      if (file.accelerator.empty()) continue;
      if (named != nullptr && named->accelerator != file.accelerator)
        return fmt::format(
            "the results of one side must be of one accelerator, but {} is of {} and {} is of {}",
            named->name, named->accelerator, file.name, file.accelerator);
      named = &file;
    }
  }
  return "";
}

/// Lost requests leave the others more room, so such a point's rate means nothing.
void check_requests(const ServingSide& side, Outcome if_lost, Comparison& comparison) {
  for (const Point* point : side.points) {
    const auto add = [&](Outcome outcome, const std::string& what) {
      comparison.add(
          {"Requests", outcome,
           fmt::format("at {}, the {} {}, so it has no speed there", side.names(*point), side.role, what)});
    };
    if (point->failed_requests > 0) {
      add(if_lost, fmt::format("lost {} of its requests", grouped(*point->failed_requests)));
    } else if (!point->has_speed() && !point->prefill_tokens_per_sec) {
      add(Outcome::inconclusive, "measured no output");
    } else if (!point->has_speed()) {
      comparison.warn(fmt::format("the {}'s points that timed only a prompt were left out", side.role));
    }
  }
}

/// Of the two that come nearest to a pair: those of one workload, if there are any.
std::string why_unpaired(const ServingSide& first, const ServingSide& second) {
  for (const ServingSide* side : {&first, &second}) {
    if (side->repeats.empty()) return fmt::format("no point of the {} has a rate of output", side->role);
  }
  const std::string opening = "no two points have the same workload and load; they differ in ";
  for (const Points& reference : first.repeats) {
    for (const Points& candidate : second.repeats) {
      if (serving::workload_difference(*reference.front(), *candidate.front()).empty())
        return opening + point_difference(*reference.front(), *candidate.front());
    }
  }
  return opening + point_difference(*first.repeats[0].front(), *second.repeats[0].front());
}

/// Returns how many of the side's points have no counterpart.
size_t warn_of_unpaired(const ServingSide& side, const std::vector<ServingPair>& pairs,
                        Comparison& comparison) {
  constexpr size_t kMostNamed = 4;
  std::vector<std::string> names;
  for (const Points& repeats : side.repeats) {
    const auto holds = [&](const ServingPair& pair) {
      return pair.reference == &repeats || pair.candidate == &repeats;
    };
    if (std::ranges::none_of(pairs, holds)) names.push_back(side.names(*repeats.front()));
  }
  const size_t count = names.size();
  if (count > kMostNamed) {
    names.resize(kMostNamed);
    names.push_back(fmt::format("and {} more", count - kMostNamed));
  }
  if (count > 0)
    comparison.warn(fmt::format("the {} has points with no counterpart: {}", side.role, join(names, "; ")));
  return count;
}

void note_setups(const JudgedPair& judged, Comparison& comparison) {
  const Point& first = *judged.pair.reference->front();
  const Point& second = *judged.pair.candidate->front();
  for (const std::string& fact : serving::unknown_facts(first, second))
    comparison.warn(fmt::format("not every file gives the {}, so it may differ", fact));
  if (first.precision.empty() || second.precision.empty()) {
    comparison.warn("not every file gives the precision, so it may differ");
  } else if (first.precision != second.precision) {
    comparison.warn(
        fmt::format("the precisions differ, {} and {}, so the ratio is not that of the devices alone",
                    first.precision, second.precision));
  }
  if (!second.failed_requests && second.completed_requests &&
      second.completed_requests < first.completed_requests) {
    comparison.add(
        {"Requests", Outcome::inconclusive,
         fmt::format("at {}, the candidate completed {} requests and the reference {}, and its file does not "
                     "say whether any failed",
                     judged.name, grouped(*second.completed_requests), grouped(*first.completed_requests))});
  }
  auto differing = differing_settings(first, second);
  if (first.devices != second.devices) differing["device count"] = {first.devices, second.devices};
  for (const auto& [field, values] : differing) {
    if (std::ranges::count(comparison.differences, field, &Difference::field) == 0)
      comparison.differences.push_back({field, values.first, values.second});
  }
}

void add_ratio_checks(const std::vector<JudgedPair>& pairs, Comparison& comparison) {
  const auto [least, most] =
      std::ranges::minmax_element(pairs, {}, [](const JudgedPair& one) { return one.ratio.rate; });
  const Interval interval = least->ratio.noise->interval_around(least->ratio.rate);
  comparison.figures.update(
      {{"speed_ratio", least->ratio.rate}, {"speed_ratio_interval", interval_json(interval)}});
  comparison.add({"Speed ratio", Outcome::pass,
                  pairs.size() == 1
                      ? fmt::format("{}x ({} interval {} to {}) in output tokens/s per device",
                                    fixed(least->ratio.rate, 3), percent(kConfidence, 0),
                                    fixed(interval.low, 3), fixed(interval.high, 3))
                      : fmt::format("{}x to {}x in output tokens/s per device, over {} points",
                                    fixed(least->ratio.rate, 3), fixed(most->ratio.rate, 3), pairs.size())});
  const JudgedPair& worst = *std::ranges::max_element(
      pairs, {}, [](const JudgedPair& one) { return std::pair(one.slowdown.outcome, -one.ratio.rate); });
  Check check = worst.slowdown;
  if (check.outcome != Outcome::skipped) check.detail = fmt::format("at {}, {}", worst.name, check.detail);
  if (check.outcome == Outcome::inconclusive)
    check.detail +=
        ". To settle it, give more repeats of each side, as --baseline FILE... --candidate FILE...";
  comparison.add(std::move(check));
  const auto is_assumed = [](const Points* repeats) {
    return repeats->size() == 1 && !repeats->front()->output_interval;
  };
  if (std::ranges::any_of(pairs, [&](const JudgedPair& one) {
        return is_assumed(one.pair.reference) || is_assumed(one.pair.candidate);
      }))
    comparison.warn(fmt::format("a point that ran once shows no noise, so its rate is taken to be good to {}",
                                percent(serving::kSingleRunNoise, 0)));
}

}  // namespace

Comparison compare_serving(const ServingFiles& references, const ServingFiles& candidates,
                           std::optional<double> max_slowdown) {
  Comparison comparison{.kind = kServingKind};
  comparison.figures = {{"max_slowdown", or_null(max_slowdown)},
                        {"speed_ratio", nullptr},
                        {"speed_ratio_interval", nullptr},
                        {"pairs", Json::array()}};
  describe_side(references, comparison.reference, comparison);
  describe_side(candidates, comparison.candidate, comparison);
  comparison.refusal = files_refusal(references, candidates);
  if (!comparison.refusal.empty()) return comparison;

  const ServingSide first{"reference", points_of(references)};
  const ServingSide second{"candidate", points_of(candidates)};
  check_requests(first, Outcome::inconclusive, comparison);
  check_requests(second, Outcome::fail, comparison);
  const std::vector<ServingPair> pairs = like_pairs(first.repeats, second.repeats);
  if (pairs.empty()) {
    comparison.refusal = why_unpaired(first, second);
    return comparison;
  }
  std::vector<JudgedPair> judged;
  for (const ServingPair& pair : pairs) {
    std::string name = first.names(*pair.reference->front());
    const std::string other = second.names.setup(*pair.candidate->front());
    if (!other.empty() && other != first.names.setup(*pair.reference->front())) name += " / " + other;
    note_setups(judged.emplace_back(judge_pair(pair, std::move(name), max_slowdown)), comparison);
  }
  if (const size_t alone = warn_of_unpaired(first, pairs, comparison); alone > 0)
    comparison.coverage =
        fmt::format("{} of the reference's {} points", first.repeats.size() - alone, first.repeats.size());
  warn_of_unpaired(second, pairs, comparison);
  if (first.names.has_one_workload())
    comparison.add({"Workload", Outcome::pass, serving::workload_text(*pairs[0].reference->front())});
  add_ratio_checks(judged, comparison);
  add_serving_points(judged, comparison);
  return comparison;
}

}  // namespace accelbench
