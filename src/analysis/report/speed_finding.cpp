// How fast the runs are, in a clause.
#include <algorithm>

#include "analysis/report/findings.hpp"
#include "analysis/report/groups.hpp"
#include "analysis/report/wording.hpp"
#include "core/text.hpp"

namespace accelbench::report {
namespace {

Finding ratio_finding(const SpeedRatio& ratio, const std::string& reference, const std::string& candidate,
                      const std::string& per) {
  const std::string pace = concat("trains ", times_text(ratio.value), " as fast", per);
  const bool is_noise = ratio.could_be_noise();
  Finding finding{.figure = times_text(ratio.value),
                  .detail = ratio.interval
                                ? concat("95% interval ", range_text(ratio.interval, times_text), ".")
                                : "No interval.",
                  .subject = candidate,
                  .claim = is_noise ? concat("is not measurably faster or slower", per, " than ", reference)
                                    : concat(pace, " as ", reference),
                  .reference = reference,
                  .short_claim = is_noise ? "is not measurably faster or slower" + per : pace};
  if (!ratio.interval)
    finding.caveats.emplace_back(
        "a run of one replicate has no interval, so noise could account for the speed ratio");
  return finding;
}

/// The fastest of the others against the first. Nothing if `compare` gives no ratio.
std::optional<Finding> race_finding(const Runs& runs) {
  const auto best = std::max_element(runs.begin() + 1, runs.end(), [](const Run* a, const Run* b) {
    return a->tokens_per_s() < b->tokens_per_s();
  });
  const std::optional<SpeedRatio> ratio = speed_ratio(*runs.front(), **best);
  if (!ratio) return std::nullopt;
  const std::vector<std::string> names = unique_names(runs);
  Finding finding = ratio_finding(*ratio, names.front(), names[best - runs.begin()],
                                  runs.front()->ranks == (*best)->ranks ? "" : " per accelerator");
  finding.detail +=
      concat(" ", human_rate((*best)->tokens_per_s()), " against ", human_rate(runs.front()->tokens_per_s()),
             " tokens/s per accelerator, on ", runs.front()->setup.workload_text(), ".");
  if (runs.size() > 2) finding.subject += concat(", the best of ", runs.size() - 1, " candidates,");
  return finding;
}

std::optional<Finding> history_finding(const Runs& history) {
  const std::optional<SpeedRatio> ratio = speed_ratio(*history.front(), *history.back());
  if (!ratio) return std::nullopt;
  const Setup& setup = history.back()->setup;
  Finding finding = ratio_finding(*ratio, "on " + time_text(history.front()->started_s, "%Y-%m-%d"),
                                  setup.text(Facet::accelerator) + ", in its newest run,", "");
  finding.detail += concat(" The newest of ", counted(history.size(), "run"), " against the first, on ",
                           setup.workload_text(), ".");
  return finding;
}

Finding rate_finding(const Run& run) {
  const std::string rate = human_rate(run.tokens_per_s());
  const std::optional<Interval>& interval = run.timing.tokens_interval;
  return {.figure = rate,
          .detail = concat("Tokens/s per accelerator", interval ? "; 95% interval " : "",
                           range_text(interval, human_rate), ". On ", run.setup.workload_text(), "."),
          .subject = run.name,
          .claim = concat("trains at ", rate, " tokens/s per accelerator")};
}

/// Of the first workload that has two runs.
std::optional<Finding> compared_speed(const Evidence& evidence) {
  for (const Runs& runs : by_workload(evidence.timed)) {
    const std::vector<Runs> dated = histories(runs);
    if (dated.size() == 1 && dated.front().size() == runs.size()) return history_finding(dated.front());
    Runs current = evidence.current;
    std::erase_if(current, [&](const Run* run) {
      return run->setup.workload_key() != runs.front()->setup.workload_key();
    });
    if (current.size() > 1) return race_finding(current);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Finding> speed_finding(const Evidence& evidence) {
  if (evidence.current.empty()) return std::nullopt;
  Finding finding = compared_speed(evidence).value_or(rate_finding(*evidence.current.front()));
  if (const size_t workloads = by_workload(evidence.current).size(); workloads > 1)
    finding.caveats.push_back(concat("the speed above is for one of ", workloads,
                                     " workloads, which do not compare with each other"));
  const auto is_faulty = [](const Run* run) { return !run->setup.text(Facet::fault).empty(); };
  if (std::ranges::any_of(evidence.current, is_faulty))
    finding.caveats.emplace_back("a timed run had a fault injected on purpose");
  return finding;
}

}  // namespace accelbench::report
