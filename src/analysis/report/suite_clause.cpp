// How a suite went, in a clause. The verdicts are the suite's own.
#include "analysis/report/sections.hpp"

namespace accelbench::report {

std::optional<Finding> suite_finding(const Inputs& inputs) {
  if (inputs.suites.empty()) return std::nullopt;
  std::vector<const SuiteRun*> runs;
  for (const SuiteFile& file : inputs.suites) std::ranges::copy(file.newest(), std::back_inserter(runs));
  if (runs.empty())
    return Finding{.tone = Tone::caution,
                   .figure = "No runs",
                   .detail = "The table has no rows.",
                   .claim = "the suite has no runs"};
  const auto sound_with = [&](Tone gate) {
    return std::ranges::count_if(
        runs, [&](const SuiteRun* run) { return !run->has_failed() && run->gate_tone() == gate; });
  };
  std::vector<std::string> faults;
  for (const auto& [count, what] : {std::pair(std::ranges::count_if(runs, &SuiteRun::has_failed), "failed"),
                                    {sound_with(Tone::bad), "regressed"},
                                    {sound_with(Tone::caution), "got no verdict from the baseline"}}) {
    if (count > 0) faults.push_back(fmt::format("{} {}", grouped(count), what));
  }
  const std::string all = counted(runs.size(), "run");
  const auto unjudged = sound_with(Tone::neutral);
  return Finding{.tone = std::ranges::max(runs, {}, &SuiteRun::tone)->tone(),
                 .figure = fmt::format("{} of {} pass", grouped(unjudged + sound_with(Tone::good)),
                                       grouped(std::ssize(runs))),
                 .detail = fmt::format("The newest run of each entry.{}",
                                       unjudged == 0 ? ""
                                                     : fmt::format(" {} had no baseline to be compared with.",
                                                                   counted(unjudged, "run"))),
                 .claim = !faults.empty() ? fmt::format("of the suite's {}, {}", all, join(faults, " and "))
                                          : fmt::format("the suite's {} succeeded{}", all,
                                                        unjudged == 0 ? ", with no regression" : "")};
}

bool is_about_a_suite(const Inputs& inputs) {
  return inputs.is_suites_folder ||
         (!inputs.suites.empty() && inputs.runs.empty() && inputs.servings.empty() && inputs.costs.empty() &&
          inputs.verdicts.empty() && inputs.scores.empty() && inputs.score_verdicts.empty() &&
          inputs.fleets.empty());
}

}  // namespace accelbench::report
