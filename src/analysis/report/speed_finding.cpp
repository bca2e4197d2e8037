// How fast the runs are, in a clause.
#include <algorithm>

#include "analysis/report/findings.hpp"
#include "analysis/report/groups.hpp"
#include "analysis/report/wording.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

Finding ratio_finding(const SpeedRatio& ratio, const std::string& reference, const std::string& candidate,
                      const std::string& per) {
  const std::string pace = fmt::format("trains {} as fast{}", times_text(ratio.value), per);
  const bool is_noise = ratio.could_be_noise();
  const std::string spread = ratio.interval ? "95% interval " + range_text(ratio.interval, times_text)
                                            : "A run has too few steps to tell its noise";
  return {.tone = ratio.interval ? Tone::neutral : Tone::caution,
          .figure = is_noise ? "Too close" : times_text(ratio.value),
          .detail =
              fmt::format("{}{}{}", is_noise ? fmt::format("The ratio is {}. ", times_text(ratio.value)) : "",
                          spread, ratio.runs_overlap ? "; the runs' own intervals overlap." : "."),
          .subject = candidate,
          .claim = is_noise ? fmt::format("is not measurably faster or slower{} than {}", per, reference)
                            : fmt::format("{} as {}", pace, reference),
          .reference = reference,
          .short_claim = is_noise ? "is not measurably faster or slower" + per : pace};
}

/// The precisions of these runs that a pass in other precisions could seem to vouch for. A run is held to
/// those that passed on its accelerator or, if none did, on any.
std::vector<std::string> unchecked_precisions(const Runs& runs, const Evidence& evidence) {
  std::vector<std::string> unchecked;
  for (const Run* run : runs) {
    const Platform own = run->file.platform();
    std::vector<Platform> passed = evidence.passed;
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
Finding qualified(Finding finding, const Runs& runs, const Evidence& evidence) {
  const std::vector<std::string> unchecked = unchecked_precisions(runs, evidence);
  if (unchecked.empty()) return finding;
  const std::string ending =
      fmt::format(", using {}, in which learning was not checked", join(unchecked, " and "));
  finding.claim += ending;
  finding.short_claim += ending;
  return finding;
}

/// Leaves out the runs in unchecked precisions if both sides have others. Returns those precisions.
std::vector<std::string> keep_checked(std::array<Runs, 2>& sides, const Evidence& evidence) {
  std::array<Runs, 2> kept;
  Runs dropped;
  for (size_t side = 0; side < sides.size(); ++side) {
    for (const Run* run : sides[side])
      (unchecked_precisions({run}, evidence).empty() ? kept[side] : dropped).push_back(run);
    if (kept[side].empty()) return {};
  }
  sides = kept;
  return unchecked_precisions(dropped, evidence);
}

/// Each set-up counts once, in its newest run, so that a lucky repeat cannot win.
Runs contenders(const Runs& runs) {
  Runs latest;
  for (const Runs& repeats : alike_but_for(runs, {})) latest.push_back(newest(repeats));
  return latest;
}

/// The best on other accelerators against the best on the first run's. With only one accelerator, the best of
/// the other runs against the first.
std::optional<Finding> race_finding(const Runs& runs, const Evidence& evidence) {
  std::array<Runs, 2> sides;
  for (const Run* run : runs)
    sides[run->file.accelerator == runs.front()->file.accelerator ? 0 : 1].push_back(run);
  if (sides[1].empty()) sides = {Runs{runs.front()}, Runs(runs.begin() + 1, runs.end())};
  const std::vector<std::string> left_out = keep_checked(sides, evidence);
  const Runs references = contenders(sides[0]);
  const Runs candidates = contenders(sides[1]);
  const Run* first = std::ranges::max(references, {}, &Run::tokens_per_s);
  const Run* best = std::ranges::max(candidates, {}, &Run::tokens_per_s);
  std::array<Runs, 2> repeats{repeats_of(*first, evidence.timed), repeats_of(*best, evidence.timed)};
  if (std::ranges::find_first_of(repeats[0], repeats[1]) != repeats[0].end())
    repeats = {Runs{first}, Runs{best}};
  const std::optional<SpeedRatio> ratio = speed_ratio(repeats[0], repeats[1]);
  if (!ratio) return std::nullopt;
  const std::vector<std::string> names = unique_names({first, best});
  Finding finding =
      ratio_finding(*ratio, names[0], names[1], first->ranks == best->ranks ? "" : " per accelerator");
  finding.detail = fmt::format("{} against {}, on {}. {}", names[1], names[0], first->setup.workload_text(),
                               finding.detail);
  if (repeats[0].size() + repeats[1].size() > 2)
    finding.detail +=
        fmt::format(" From {} against {}.", counted(repeats[1].size(), "run"), repeats[0].size());
  if (references.size() + candidates.size() > 2)
    finding.caveats.push_back(fmt::format("this is the best of {} against the best of {}",
                                          counted(candidates.size(), "candidate set-up"),
                                          counted(references.size(), "reference set-up")));
  if (!left_out.empty())
    finding.caveats.push_back(fmt::format("this leaves out runs in {}, in which learning was not checked",
                                          join(left_out, " and ")));
  return qualified(finding, {first, best}, evidence);
}

std::optional<Finding> history_finding(const Runs& history, const Evidence& evidence) {
  const std::optional<SpeedRatio> ratio = speed_ratio({history.front()}, {history.back()});
  if (!ratio) return std::nullopt;
  const Setup& setup = history.back()->setup;
  Finding finding = ratio_finding(*ratio, "on " + time_text(history.front()->started_s, "%Y-%m-%d"),
                                  setup.text(Facet::accelerator) + ", in its newest run,", "");
  finding.detail = fmt::format("The newest of {} against the first, on {}. {}",
                               counted(history.size(), "run"), setup.workload_text(), finding.detail);
  return qualified(finding, {history.back()}, evidence);
}

Finding rate_finding(const Run& run) {
  const std::string rate = human_rate(run.tokens_per_s());
  const std::optional<Interval>& interval = run.tokens_interval();
  return {.figure = rate,
          .detail = fmt::format("Tokens/s per accelerator{}{}. On {}.", interval ? "; 95% interval " : "",
                                range_text(interval, human_rate), run.setup.workload_text()),
          .subject = run.name,
          .claim = fmt::format("trains at {} tokens/s per accelerator", rate)};
}

/// Of the first workload that has two runs.
std::optional<Finding> compared_speed(const Evidence& evidence) {
  for (const Runs& runs : by_workload(evidence.timed)) {
    const std::vector<Runs> dated = histories(runs);
    if (dated.size() == 1 && dated.front().size() == runs.size())
      return history_finding(dated.front(), evidence);
    Runs current = evidence.current;
    std::erase_if(current, [&](const Run* run) {
      return run->setup.workload_key() != runs.front()->setup.workload_key();
    });
    if (current.size() > 1) return race_finding(current, evidence);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Finding> speed_finding(const Evidence& evidence) {
  if (evidence.current.empty()) return std::nullopt;
  const Run* first = evidence.current.front();
  Finding finding = compared_speed(evidence).value_or(qualified(rate_finding(*first), {first}, evidence));
  if (const size_t workloads = by_workload(evidence.current).size(); workloads > 1)
    finding.caveats.push_back(fmt::format(
        "the figure is for one of {} workloads, which do not compare with each other", workloads));
  const auto is_slice = [](const Run* run) { return run->setup.is_slice(); };
  if (std::ranges::any_of(evidence.current, is_slice))
    finding.caveats.emplace_back("a slice of a model's layers was timed, not the whole model");
  return finding;
}

}  // namespace accelbench::report
