// How fast the runs are, in a clause.
#include "analysis/report/sections.hpp"

namespace accelbench::report {
namespace {

/// The interval of a single run leaves out the noise between runs, so a winner must clear both, as in `cost`.
bool are_overlapping_runs(const Runs& references, const Runs& candidates) {
  const std::optional<Interval>& a = references.front()->speed_interval();
  const std::optional<Interval>& b = candidates.front()->speed_interval();
  return references.size() == 1 && candidates.size() == 1 && a && b && a->low <= b->high && b->low <= a->high;
}

/// Each side holds repeats, and `reference` and `candidate` name them. Nothing if the speeds do not compare.
std::optional<Finding> ratio_finding(const Runs& references, const Runs& candidates,
                                     const std::string& reference, const std::string& candidate) {
  const std::optional<RatioOfSpeeds> ratio = speed_ratio(references, candidates);
  if (!ratio) return std::nullopt;
  const auto& [value, interval] = *ratio;
  const bool overlap = interval && are_overlapping_runs(references, candidates);
  const bool is_noise = !interval || overlap || (interval->low <= 1 && 1 <= interval->high);
  const char* per =
      references.front()->result.ranks() == candidates.front()->result.ranks() ? "" : " per accelerator";
  const std::string pace =
      is_noise ? "is not measurably faster or slower" : fmt::format("trains {} as fast", times_text(value));
  const std::string spread = interval ? "95% interval " + range_text(interval, times_text)
                             : references.front()->is_ours()
                                 ? "A run has too few steps to tell its noise"
                                 : "Each log has one figure, which shows no noise";
  return Finding{.tone = interval ? Tone::neutral : Tone::caution,
                 .figure = is_noise ? "Too close" : times_text(value),
                 .detail = (is_noise ? fmt::format("The ratio is {}. ", times_text(value)) : "") + spread +
                           (overlap ? "; the runs' own intervals overlap." : "."),
                 .subject = candidate,
                 .claim = fmt::format("{}{} {} {}", pace, per, is_noise ? "than" : "as", reference),
                 .reference = reference,
                 .short_claim = pace + per};
}

/// The precisions of these runs that a pass in other precisions could seem to vouch for. A run is held to
/// those that passed on its accelerator or, if none did, on any.
std::vector<std::string> unchecked_precisions(const Runs& runs, const Inputs& inputs) {
  std::vector<std::string> unchecked;
  for (const Run* run : runs) {
    const Platform own = run->platform();
    std::vector<Platform> passed = inputs.passed;
    std::erase_if(passed, [](const Platform& platform) { return platform.precision.empty(); });
    if (Platform{own.accelerator}.is_among(passed))
      std::erase_if(passed,
                    [&](const Platform& platform) { return platform.accelerator != own.accelerator; });
    if (passed.empty() || own.precision.empty()) continue;
    if (std::ranges::count(passed, own.precision, &Platform::precision) == 0 &&
        std::ranges::count(unchecked, own.precision) == 0)
      unchecked.push_back(own.precision);
  }
  return unchecked;
}

/// `runs` are those behind the finding's figure.
Finding qualified(Finding finding, const Runs& runs, const Inputs& inputs) {
  const std::vector<std::string> unchecked = unchecked_precisions(runs, inputs);
  if (unchecked.empty()) return finding;
  const std::string ending =
      fmt::format(", using {}, in which learning was not checked", join(unchecked, " and "));
  finding.claim += ending;
  finding.short_claim += ending;
  return finding;
}

/// Leaves out the runs in unchecked precisions if both sides have others. Returns those precisions.
std::vector<std::string> keep_checked(std::array<Runs, 2>& sides, const Inputs& inputs) {
  std::array<Runs, 2> kept;
  Runs dropped;
  for (size_t side = 0; side < sides.size(); ++side) {
    for (const Run* run : sides[side])
      (unchecked_precisions({run}, inputs).empty() ? kept[side] : dropped).push_back(run);
    if (kept[side].empty()) return {};
  }
  sides = kept;
  return unchecked_precisions(dropped, inputs);
}

/// The best on other accelerators against the best on the first run's. With only one accelerator, the best of
/// the other runs against the first.
std::optional<Finding> best_finding(const Runs& runs, const Inputs& inputs) {
  std::array<Runs, 2> sides;
  for (const Run* run : runs)
    sides[run->result.accelerator == runs.front()->result.accelerator ? 0 : 1].push_back(run);
  if (sides[1].empty()) sides = {Runs{runs.front()}, Runs(runs.begin() + 1, runs.end())};
  const std::vector<std::string> left_out = keep_checked(sides, inputs);
  // Each configuration counts once, in its newest run, so that a lucky repeat cannot win.
  const Runs references = newest_of_each_configuration(sides[0]);
  const Runs candidates = newest_of_each_configuration(sides[1]);
  const Run* first = std::ranges::max(references, {}, &Run::speed);
  const Run* best = std::ranges::max(candidates, {}, &Run::speed);
  std::array<Runs, 2> repeats{repeats_of(*first, inputs.timed), repeats_of(*best, inputs.timed)};
  if (std::ranges::find_first_of(repeats[0], repeats[1]) != repeats[0].end())
    repeats = {Runs{first}, Runs{best}};
  const std::vector<std::string> names = unique_names({first, best});
  std::optional<Finding> found = ratio_finding(repeats[0], repeats[1], names[0], names[1]);
  if (!found) return found;
  Finding& finding = *found;
  finding.detail = fmt::format("{} against {}, on {}. {}", names[1], names[0],
                               first->configuration.workload_text(), finding.detail);
  if (repeats[0].size() + repeats[1].size() > 2)
    finding.detail +=
        fmt::format(" From {} against {}.", counted(repeats[1].size(), "run"), repeats[0].size());
  if (references.size() + candidates.size() > 2)
    finding.caveats.push_back(fmt::format("this is the best of {} against the best of {}",
                                          counted(candidates.size(), "candidate configuration"),
                                          counted(references.size(), "reference configuration")));
  if (!left_out.empty())
    finding.caveats.push_back(fmt::format("this leaves out runs in {}, in which learning was not checked",
                                          join(left_out, " and ")));
  return qualified(finding, {first, best}, inputs);
}

std::optional<Finding> history_finding(const Runs& history, const Inputs& inputs) {
  const Configuration& configuration = history.back()->configuration;
  std::optional<Finding> found = ratio_finding(
      {history.front()}, {history.back()}, "on " + time_text(history.front()->started_s, "%Y-%m-%d"),
      configuration.text(Field::accelerator) + ", in its newest run,");
  if (!found) return found;
  found->detail = fmt::format("The newest of {} against the first, on {}. {}", counted(history.size(), "run"),
                              configuration.workload_text(), found->detail);
  return qualified(*found, {history.back()}, inputs);
}

Finding rate_finding(const Run& run) {
  const std::string rate = human_rate(run.speed());
  return {.figure = rate,
          .detail = fmt::format("Tokens/s per accelerator{}. On {}.",
                                after("; 95% interval ", range_text(run.speed_interval(), human_rate)),
                                run.configuration.workload_text()),
          .subject = run.name,
          .claim = fmt::format("trains at {} tokens/s per accelerator", rate)};
}

/// Of the first workload that has two runs.
std::optional<Finding> compared_speed(const Inputs& inputs) {
  for (const Runs& runs : by_workload(inputs.timed)) {
    const std::vector<Runs> dated = histories(runs);
    if (dated.size() == 1 && dated.front().size() == runs.size())
      return history_finding(dated.front(), inputs);
    Runs current = inputs.current;
    std::erase_if(current, [&](const Run* run) {
      return run->configuration.speed_key != runs.front()->configuration.speed_key;
    });
    if (current.size() > 1) return best_finding(current, inputs);
  }
  return std::nullopt;
}

/// Logs record no workload to be grouped by, so only one pair of them has a speed on the page.
std::optional<Finding> logged_speed(const Inputs& inputs) {
  if (inputs.comparisons.size() != 1 || !inputs.comparisons.front().comparison.speed_ratio)
    return std::nullopt;
  const auto& [reference, candidate, comparison] = inputs.comparisons.front();
  std::optional<Finding> found = ratio_finding({reference}, {candidate}, reference->name, candidate->name);
  if (found) found->caveats.emplace_back("it is the logs' own figure, which the table of checks describes");
  return found;
}

}  // namespace

std::optional<Finding> speed_finding(const Inputs& inputs) {
  if (inputs.current.empty()) return logged_speed(inputs);
  const Run* first = inputs.current.front();
  Finding finding = compared_speed(inputs).value_or(qualified(rate_finding(*first), {first}, inputs));
  if (const size_t workloads = by_workload(inputs.current).size(); workloads > 1)
    finding.caveats.push_back(fmt::format(
        "the figure is for one of {} workloads, which do not compare with each other", workloads));
  const auto is_slice = [](const Run* run) { return run->result.workload.is_on("model.slice"); };
  if (std::ranges::any_of(inputs.current, is_slice))
    finding.caveats.emplace_back("a slice of a model's layers was timed, not the whole model");
  return finding;
}

}  // namespace accelbench::report
