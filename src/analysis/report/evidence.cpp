#include "analysis/report/evidence.hpp"

#include <algorithm>
#include <set>

#include "analysis/compare/soundness.hpp"
#include "analysis/report/groups.hpp"
#include "analysis/report/inputs.hpp"
#include "analysis/report/pairing.hpp"
#include "analysis/report/privacy.hpp"
#include "analysis/report/wording.hpp"

namespace accelbench::report {
namespace {

/// With more throughput runs than this, repeats of a set-up show only in its trend.
constexpr size_t kMostRunsInFull = 12;

void judge(Evidence& evidence) {
  std::set<const Run*> paired;
  for (const auto& [reference, candidate] : pair_runs(evidence.learners)) {
    evidence.judgements.push_back(
        {reference, candidate, compare_convergence(reference->file, candidate->file, evidence.settings)});
    paired.insert({reference, candidate});
  }
  for (const Run* run : evidence.learners) {
    if (paired.contains(run)) continue;
    // A NaN fails a run even with nothing to hold it against.
    Comparison alone{.kind = "convergence", .unit = run->file.log.unit};
    check_soundness({&run->file}, alone);
    if (alone.verdict() == Verdict::fail) {
      evidence.judgements.push_back({nullptr, run, alone});
    } else {
      evidence.unjudged.push_back(run);
    }
  }
  std::ranges::stable_sort(evidence.judgements, std::greater(),
                           [](const Judgement& judged) { return tone_of(judged.comparison); });
}

void gather_verdicts(Evidence& evidence) {
  const auto add = [&](Tone tone, const std::vector<Platform>& platforms) {
    evidence.learning = std::max(evidence.learning, tone);
    if (tone != Tone::good) return;
    for (const Platform& platform : platforms) add_platform(evidence.passed, platform);
  };
  for (const Judgement& judged : evidence.judgements)
    add(tone_of(judged.comparison), judged.comparison.platforms);
  for (const GivenVerdict& given : evidence.verdicts)
    add(tone_of(given.stored.verdict), given.stored.platforms);
  for (const Quote& quote : evidence.quotes) {
    if (quote.convergence) add(tone_of(*quote.convergence), quote.checked);
  }
}

Runs current_runs(const Runs& timed) {
  if (timed.size() <= kMostRunsInFull) return timed;
  Runs current;
  for (const Runs& repeats : alike_but_for(timed, {})) current.push_back(newest(repeats));
  return current;
}

void name_runs(std::deque<Run>& runs, const Runs& among) {
  const std::vector<std::string> names = unique_names(among);
  std::map<const Run*, std::string> name_of_run;
  for (size_t i = 0; i < among.size(); ++i) name_of_run[among[i]] = names[i];
  for (Run& run : runs) {
    if (name_of_run.contains(&run)) run.name = name_of_run[&run];
  }
}

}  // namespace

Evidence::Evidence(const std::vector<std::string>& files, const std::string& column,
                   const CompareSettings& rules, Hosts hosts)
    : settings(rules) {
  read_inputs(files, column, *this);

  shorten_inputs(runs);
  for (Run& run : runs) {
    if (hosts == Hosts::hidden) drop_hosts(run);
    run.setup = Setup(run.file);
    (run.file.kind == "convergence" ? learners : run.is_timed() ? timed : untimed).push_back(&run);
  }
  current = current_runs(timed);
  for (const Runs* among : {&learners, &timed, &current, &untimed}) name_runs(runs, *among);
  judge(*this);
  gather_verdicts(*this);
}

}  // namespace accelbench::report
