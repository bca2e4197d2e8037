#include "analysis/compare/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "core/output_file.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

/// What is not finite in a run, or nothing.
std::string find_non_finite(const RunFile& run, Comparison& comparison) {
  struct Curve {
    const Series& series;
    const char* quantity;
    const char* label;
  };
  const TrainingLog& log = run.log;
  std::optional<int64_t> earliest;
  std::string found;
  for (const Curve& curve : {Curve{log.train_loss, "loss", "loss"},
                             {log.grad_norm, "grad_norm", "gradient norm"},
                             {log.eval_loss, "eval_loss", "evaluation loss"}}) {
    const auto bad =
        std::ranges::find_if_not(curve.series.values, [](double value) { return std::isfinite(value); });
    if (bad == curve.series.values.end()) continue;
    const int64_t step = curve.series.steps[bad - curve.series.values.begin()];
    if (earliest && *earliest <= step) continue;
    earliest = step;
    const bool is_beside_loss =
        &curve.series == &log.grad_norm && std::ranges::binary_search(log.train_loss.steps, step);
    found = concat("the ", curve.label, " is not finite at ", log.unit, " ", step,
                   is_beside_loss ? ", beside a finite loss" : "");
    comparison.note_divergence({step, curve.quantity});
  }
  if (found.empty() && !run.non_finite_field.empty()) return run.non_finite_field + " is not finite";
  return found.empty() && run.status == "diverged" ? "its status is diverged" : found;
}

const Check* first_with(const std::vector<Check>& checks, Outcome outcome) {
  const auto found = std::ranges::find(checks, outcome, &Check::outcome);
  return found == checks.end() ? nullptr : &*found;
}

}  // namespace

Verdict Comparison::verdict() const {
  if (first_with(checks, Outcome::fail) != nullptr) return Verdict::fail;
  if (!refusal.empty()) return Verdict::not_comparable;
  return first_with(checks, Outcome::inconclusive) != nullptr ? Verdict::inconclusive : Verdict::pass;
}

std::string Comparison::summary() const {
  if (const Check* failed = first_with(checks, Outcome::fail))
    return concat(failed->name, ": ", failed->detail);
  if (!refusal.empty()) return refusal;
  if (const Check* open = first_with(checks, Outcome::inconclusive)) return open->detail;
  const std::string extent = coverage.empty() ? "" : "; compared only over " + coverage;
  if (first_with(checks, Outcome::warning) != nullptr)
    return "the final losses agree, but --strict would not pass these runs" + extent;
  const auto skipped = std::ranges::count(checks, Outcome::skipped, &Check::outcome);
  return skipped == 0 ? "every check passed" + extent
                      : concat("every check that applies passed; ", skipped, " skipped", extent);
}

std::string Comparison::divergence_text() const {
  if (!first_divergence) return "";
  const Divergence& found = *first_divergence;
  return concat(unit, " ", found.step, ", ", found.operation ? found.operation->label() : found.quantity);
}

void Comparison::warn(const std::string& message) {
  if (std::ranges::find(warnings, message) == warnings.end()) warnings.push_back(message);
}

void Comparison::note_divergence(const Divergence& found) {
  if (!first_divergence || found.step < first_divergence->step) first_divergence = found;
}

double relative_gap(double reference, double candidate) {
  return reference == candidate ? 0 : std::abs(candidate - reference) / std::abs(reference);
}

std::string gap_text(double fraction) {
  return (fraction >= 10 ? fixed(100 * fraction, 0) : significant(100 * fraction, 3)) + "%";
}

bool check_soundness(const std::vector<const RunFile*>& runs, Comparison& comparison) {
  std::vector<std::string> faults;
  for (const RunFile* run : runs) {
    add_platform(comparison.platforms, run->platform());
    for (const std::string& note : run->log.notes)
      comparison.warn(note.starts_with(run->log.name) ? note : concat(run->log.name, ": ", note));
    if (const std::string fault = find_non_finite(*run, comparison); !fault.empty())
      faults.push_back(concat("in ", run->log.name, " ", fault));
  }
  if (!faults.empty()) {
    comparison.checks.push_back({"Finite values", Outcome::fail, join(faults, "; ")});
    return false;
  }
  for (const RunFile* run : runs) {
    if (run->status != "complete") {
      comparison.refusal =
          concat(run->log.name, ": status is ", in_quotes(run->status),
                 run->status_reason.empty() ? "" : " (" + run->status_reason + ")", ", not complete");
    } else if (run->kind != runs.front()->kind) {
      comparison.refusal = concat("kind differs: ", runs.front()->log.name, " is ", runs.front()->kind,
                                  " and ", run->log.name, " is ", run->kind);
    }
    if (!comparison.refusal.empty()) return false;
  }
  comparison.checks.push_back({"Finite values", Outcome::pass, "no NaN or infinity"});
  return true;
}

std::string length_refusal(const RunFile& reference, const RunFile& candidate) {
  const size_t first = reference.log.train_loss.steps.size();
  const size_t second = candidate.log.train_loss.steps.size();
  if (first != second)
    return concat("loss_trajectory has ", first, " steps in ", reference.log.name, " and ", second, " in ",
                  candidate.log.name);
  return first == 0 ? "loss_trajectory is empty" : "";
}

void note_setups(const RunFile& reference, const RunFile& candidate, Comparison& comparison) {
  if (same_file(reference.path, candidate.path) && reference.log.name == candidate.log.name) {
    comparison.warn("both names lead to one file, so this comparison cannot fail");
  }
  for (const RunFile* run : {&reference, &candidate}) {
    const Json fault = run->execution.value("injected_fault", Json());
    if (!fault.is_null())
      comparison.warn(concat(run->log.name, " was run with --inject-fault ", brief(fault),
                             "; the verdict takes no account of that"));
  }
  if (reference.origin != Origin::ours || candidate.origin != Origin::ours) return;
  comparison.differences = differences(reference.execution, candidate.execution, "execution");
  for (Difference& found : differences(reference.environment, candidate.environment, "environment"))
    comparison.differences.push_back(std::move(found));
}

}  // namespace accelbench
