// The point at which each offer serves: like against like, and the best inside the latency limit.
#include <algorithm>

#include "analysis/cost/config.hpp"
#include "analysis/cost/wording.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

using serving::Point;
using serving::Points;

/// One offer's points, of all its files.
struct Served {
  std::vector<Point> points;
  std::vector<std::string> files;  ///< of each point
  std::vector<Points> workloads;
};

bool is_wanted(const Point& point, const ConfigObject& wanted) {
  const auto has_length = [&](const char* key, const std::optional<double>& length) {
    const std::optional<double> asked = wanted.positive(key);
    return !asked || (length && serving::are_like_lengths(*asked, *length));
  };
  const int64_t depth = point.depth.value_or(0);
  return has_length("input_len", point.input_len) && has_length("output_len", point.output_len) &&
         wanted.integer("depth", 0, limits::kContext).value_or(depth) == depth &&
         wanted.choice<serving::Scenario>("scenario").value_or(point.scenario) == point.scenario &&
         lowercase(wanted.text("precision").value_or(point.precision)) == lowercase(point.precision);
}

std::string workloads_text(const std::vector<Points>& workloads) {
  constexpr size_t kMostListed = 8;
  std::vector<std::string> texts;
  for (const Points& points : workloads) {
    texts.push_back(
        fmt::format("{} ({})", workload_text(*points.front()), name_of(points.front()->scenario)));
    if (texts.size() == kMostListed) break;
  }
  return join(texts, "; ") + (workloads.size() > kMostListed ? "; and more" : "");
}

/// One stream's decoding is timed apart from its prompt, but a year's replicas must do both.
Point with_prompt_time(Point point) {
  if (!point.has_speed() || !point.prefill_tokens_per_sec || !point.input_len || !point.output_len)
    return point;
  const double prompt_s_per_output = *point.input_len / *point.prefill_tokens_per_sec / *point.output_len;
  const auto slowed = [&](double rate) { return 1 / (1 / rate + prompt_s_per_output); };
  point.output_tokens_per_sec = slowed(*point.output_tokens_per_sec);
  if (std::optional<Interval>& range = point.output_interval)
    range = {slowed(range->low), slowed(range->high)};
  return point;
}

void gather(const std::vector<serving::Results>& files, const ConfigObject& wanted, const CostConfig& config,
            Served& served) {
  const serving::LatencyLimit& limit = config.limit;
  for (const serving::Results& results : files) {
    for (const Point& point : results.points) {
      if (!is_wanted(point, wanted)) continue;
      served.points.push_back(config.demand.is_year ? with_prompt_time(point) : point);
      served.files.push_back(results.name);
    }
  }
  const serving::Results& first = files.front();
  served.workloads = serving::by_workload(served.points);
  if (served.points.empty())
    throw BadInput(fmt::format("{} has no point of the workload that was asked for; it has {}", first.name,
                               workloads_text(serving::by_workload(first.points))));
  if (served.workloads.empty())
    throw BadInput(first.name + " has no point that made output and lost no request, so it has no price");
  std::erase_if(served.workloads, [&](const Points& points) {
    return std::ranges::none_of(points, [&](const Point* point) { return limit.can_judge(*point); });
  });
  if (served.workloads.empty())
    throw BadInput(fmt::format("{} lacks the latencies by which to judge {}", first.name, limit.text()));
}

const Points* workload_like(const Point& point, const Served& served) {
  const auto is_like = [&](const Points& points) {
    return workload_difference(point, *points.front()).empty();
  };
  const auto found = std::ranges::find_if(served.workloads, is_like);
  if (found == served.workloads.end()) return nullptr;
  if (std::any_of(found + 1, served.workloads.end(), is_like) && !unknown_facts(point, point).empty())
    throw BadInput(fmt::format("{} has several workloads, and another result does not say which it is of: {}",
                               served.files.front(), workloads_text(served.workloads)));
  return &*found;
}

[[noreturn]] void refuse_unlike(const std::string& first, const std::string& second,
                                const std::string& difference) {
  throw BadInput(fmt::format("not comparable: {} and {} served different workloads; they differ in {}", first,
                             second, difference));
}

/// A point of the workload that all offers have.
const Point& common_workload(const std::vector<Served>& all, const ConfigObject& wanted) {
  std::vector<Points> common = all.front().workloads;
  for (const Served& served : all) {
    const Point& first = *common.front().front();
    std::erase_if(common,
                  [&](const Points& points) { return workload_like(*points.front(), served) == nullptr; });
    if (common.empty())
      refuse_unlike(all.front().files.front(), served.files.front(),
                    workload_difference(first, *served.workloads.front().front()));
  }
  const auto is_deep = [](const Points& points) { return points.front()->depth > 0; };
  if (!std::ranges::all_of(common, is_deep) && std::erase_if(common, is_deep) > 0) wanted.assume("depth", 0);
  if (common.size() == 1) return *common.front().front();
  throw BadInput(
      fmt::format("{} has several workloads: {}. Choose one by its scenario, input length or output length",
                  all.front().files.front(), workloads_text(common)));
}

/// Of the point that comes nearest to the limit.
std::string nearest_text(const Points& points, const serving::LatencyLimit& limit) {
  const auto excess = [&](const Point* point) {
    if (!limit.can_judge(*point)) return HUGE_VAL;
    return std::max(limit.ttft_ms ? *point->ttft_ms.at(limit.statistic) / *limit.ttft_ms : 0,
                    limit.tpot_ms ? *point->tpot_ms.at(limit.statistic) / *limit.tpot_ms : 0);
  };
  const Point& nearest = *std::ranges::min(points, {}, excess);
  return "at best " + latency_text(nearest.ttft_ms.at(limit.statistic), nearest.tpot_ms.at(limit.statistic));
}

/// Points that lack a fact are like any that has it, so each pair must be held together.
void require_one_workload(CostConfig& config) {
  for (const Offer& offer : config.offers) {
    const auto& [file, point, choices] = *offer.serving;
    for (const Offer* other = config.offers.data(); other != &offer; ++other) {
      if (other->serving->file == file) continue;
      if (const std::string found = workload_difference(other->serving->point, point); !found.empty())
        refuse_unlike(other->serving->file, file, found);
      for (const std::string& fact : unknown_facts(other->serving->point, point)) {
        if (std::ranges::count(config.unknown_serving_facts, fact) == 0)
          config.unknown_serving_facts.push_back(fact);
      }
    }
    const Offer& first = config.offers.front();
    if (config.demand.is_year &&
        point.prefill_tokens_per_sec.has_value() != first.serving->point.prefill_tokens_per_sec.has_value())
      refuse_unlike(first.serving->file, file, "whether the prompt was timed");
    const std::string& usual = first.serving->point.precision;
    if (!usual.empty() && !point.precision.empty() && lowercase(usual) != lowercase(point.precision))
      config.warnings.push_back(
          fmt::format("{}: it serves in {}, and {} in {}", offer.name, point.precision, first.name, usual));
  }
}

}  // namespace

std::vector<serving::Results> read_serving_files(const ConfigObject& config, const Demand& demand) {
  if (demand.serves() != (config.find("serving") != nullptr))
    config.refuse("serving", demand.serves()
                                 ? "the config asks for serving, so each offer needs a serving result"
                                 : "the config's own serving must say how much is served");
  std::vector<serving::Results> files;
  for (const std::filesystem::path& path : config.files_under("serving")) {
    std::optional<serving::Results> results = serving::read_serving(LogSource(path));
    if (!results) throw BadInput(path.string() + " is not the result of a serving benchmark");
    files.push_back(std::move(*results));
  }
  return files;
}

void choose_serving_points(const ConfigObject& wanted,
                           const std::vector<std::vector<serving::Results>>& served, CostConfig& config) {
  std::vector<Served> all(served.size());
  for (size_t i = 0; i < all.size(); ++i) gather(served[i], wanted, config, all[i]);
  const Point& workload = common_workload(all, wanted);
  for (size_t i = 0; i < all.size(); ++i) {
    Offer& offer = config.offers[i];
    const Points& points = *workload_like(workload, all[i]);
    const Point* best = best_point(points, config.limit);
    const auto choices = std::make_shared<std::vector<Point>>();
    for (const Point* point : points) choices->push_back(*point);
    const Point* shown = best != nullptr ? best : points.front();
    offer.serving = {all[i].files[shown - all[i].points.data()], *shown, choices};
    if (offer.devices == 0) offer.devices = shown->devices;
    if (best == nullptr) {
      config.excluded.push_back({offer.name, static_cast<int64_t>(i), nearest_text(points, config.limit)});
      config.excluded_offers.push_back(offer);
      offer.serving.reset();
      continue;
    }
    for (const serving::Results& results : served[i]) {
      for (const std::string& warning : results.warnings)
        config.warnings.push_back(offer.name + ": " + warning);
    }
  }
  std::erase_if(config.offers, [](const Offer& offer) { return !offer.serving; });
  if (config.offers.empty()) {
    std::vector<std::string> misses;
    misses.reserve(config.excluded.size());
    for (const ExcludedOffer& offer : config.excluded)
      misses.push_back(offer.name + " takes " + offer.reason);
    throw BadInput(
        fmt::format("no offer meets the limit of {}: {}", config.limit.text(), join(misses, "; ")));
  }
  require_one_workload(config);
}

}  // namespace accelbench::cost
