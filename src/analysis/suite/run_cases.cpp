#include "analysis/suite/run_cases.hpp"

#include "accelbench/error.hpp"
#include "analysis/suite/serving_runs.hpp"
#include "util/log.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

/// For every row of the run, since a history takes a run whole or not at all. Empty if nothing was judged.
std::string gate_of(const Judgements& judged) {
  std::optional<Verdict> worst;
  bool is_past_limit = false;
  for (const std::optional<Judgement>& judgement : judged.rows) {
    if (!judgement) continue;
    is_past_limit = is_past_limit || judgement->is_past_limit;
    if (worst != Verdict::fail && (judgement->verdict == Verdict::fail || judgement->verdict > worst))
      worst = judgement->verdict;
  }
  if (!judged.lost_figures.empty()) worst = Verdict::fail;
  if (!worst) return "";
  return is_past_limit && worst != Verdict::fail ? kSuspectGate : kGateNames.at(static_cast<size_t>(*worst));
}

void judge_attempt(const Baseline& baseline, const ResultsFolder& folder, Attempt& attempt) {
  const Case& run = *attempt.run;
  std::vector<Row>& rows = attempt.measured.rows;
  // A fault is injected to test a gate, so such a run is judged although it has failed already.
  const bool tests_gate = attempt.has_injected_fault && run.workload == "convergence";
  if (!run.is_training()) {
    attempt.judged = baseline.judge_script(run, attempt.measured);
  } else if (attempt.failure.empty() || tests_gate) {
    const Judgement& judgement =
        attempt.judged.rows[0].emplace(baseline.judge_workload(run, rows[0], folder.result(run)));
    // Like a run that diverged, one that learned something else must not become a baseline.
    if (judgement.has_learned_otherwise && !tests_gate) {
      attempt.failure = "it does not learn what the baseline did";
      attempt.is_wrong = true;
      rows[0]["status"] = "FAILURE";
    }
  }
  const std::string gate = gate_of(attempt.judged);
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i]["gate"] = gate;
    const std::optional<Judgement>& judgement = attempt.judged.rows[i];
    if (judgement && judgement->change) rows[i]["relative_change"] = significant(*judgement->change, 6);
  }
}

}  // namespace

Summary run_cases(const std::vector<Case>& cases, const Runner& runner, const InputFinder& inputs,
                  const std::optional<Baseline>& baseline, bool resumes) {
  const ResultsFolder& folder = runner.folder;
  // All at once, or resuming this suite would take an older suite's figures for those it never reached.
  for (const Case& run : cases) {
    if (!resumes) folder.forget(run);
    if (run.is_serving()) move_aside(folder.sweep(run));
  }
  Summary summary{.selected = cases.size()};
  for (const Case& run : cases) {
    const Descriptor held = folder.lock(run, runner.stop);
    if (runner.stop() != 0) break;
    Setup setup{runner.node.setup_digest(run), inputs.stamps(run)};
    const std::optional<CsvTable> earlier = resumes ? folder.recall(run, setup) : std::nullopt;
    log_info(fmt::format("[{}/{}] {}{}", summary.attempts.size() + 1, cases.size(), run.label,
                         earlier ? ": done earlier" : ", log in " + folder.log(run).string()));
    if (!earlier) folder.forget(run);
    Attempt& attempt = summary.attempts.emplace_back(
        earlier ? Attempt{.run = &run, .measured = *earlier, .is_resumed = true} : runner.attempt(run));
    attempt.judged.rows.resize(attempt.measured.rows.size());
    if (baseline) judge_attempt(*baseline, folder, attempt);
    if (!attempt.failure.empty()) {
      log_error(fmt::format("{}: {}", run.label, attempt.failure));
      folder.forget(run);
    }
    // A resumed suite may have another price, or none.
    const CsvTable unpriced = attempt.measured;
    if (runner.hourly_cost) add_prices(attempt.measured, *runner.hourly_cost);
    if (run.is_script() && !earlier) setup.inputs = unchanged_stamps(setup.inputs, inputs.stamps(run));
    try {
      if (run.is_serving()) write_sweep(cases, summary.attempts, folder);
      if (earlier) continue;
      folder.append(attempt.measured);
      if (attempt.failure.empty()) folder.remember(run, setup, unpriced);
    } catch (const RunFailed& failure) {
      log_error(failure.what());
      summary.has_lost_folder = true;
      break;
    }
  }
  summary.stop_signal = runner.stop();
  return summary;
}

}  // namespace accelbench::suite
