// The findings as one sentence, which says no more than the files do.
#include "analysis/report/decision.hpp"

namespace accelbench::report {
namespace {

std::string clause_of(const Finding& finding) { return fmt::format("{} {}", finding.subject, finding.claim); }

/// The worst verdict on convergence, where that came in an output of `compare` or `cost`.
std::string stored_verdict_clause(const Inputs& inputs) {
  const char* outcome = inputs.convergence == Tone::good  ? "passed"
                        : inputs.convergence == Tone::bad ? "failed"
                                                          : "was inconclusive";
  for (const VerdictFile& given : inputs.verdicts) {
    if (tone_of(given.verdict) == inputs.convergence)
      return fmt::format("the convergence check in {} {}", given.name, outcome);
  }
  const auto is_worst = [&](const CostFile& file) {
    return file.convergence.verdict && tone_of(*file.convergence.verdict) == inputs.convergence;
  };
  // Otherwise it is a failed audit, which has a clause of its own.
  return std::ranges::any_of(inputs.costs, is_worst)
             ? fmt::format("the convergence check behind the cost {}", outcome)
             : "";
}

/// What the page's own comparisons leave unsaid of convergence, or nothing.
std::string closing_clause(const Inputs& inputs, const std::optional<Finding>& convergence) {
  if (const std::vector<Platform> unchecked = unchecked_offers(inputs); !unchecked.empty())
    return unchecked_text(unchecked);
  if (inputs.convergence > (convergence ? convergence->tone : Tone::neutral))
    return stored_verdict_clause(inputs);
  const auto tunes = [](const CostFile& file) { return file.job.tunes(); };
  const bool is_about_serving = inputs.runs.empty() && inputs.quality == Tone::neutral &&
                                std::ranges::none_of(inputs.costs, tunes) &&
                                (!inputs.servings.empty() || !inputs.costs.empty());
  if (convergence || is_about_serving) return "";
  if (inputs.quality != Tone::neutral && inputs.unpaired.empty())
    return "the training runs were not compared";
  return inputs.unpaired.empty() ? "learning was not tested"
                                 : "learning was not compared, because there is no second run";
}

}  // namespace

std::string verdict_sentence(const Inputs& inputs, const Findings& found) {
  const auto& [convergence, scores, speed, serving, fleet] = found;
  if (fleet && is_about_a_fleet(inputs)) return capitalised(fleet->claim) + ".";
  const std::optional<Finding> suite = suite_finding(inputs);
  if (is_about_a_suite(inputs)) return capitalised(suite->claim) + ".";
  std::vector<std::string> clauses;
  if (convergence) clauses.push_back(clause_of(*convergence));
  // The speed of a run that learns something else is no reason to buy.
  if (speed && !inputs.convergence_fails()) {
    if (convergence && convergence->tone == Tone::good && convergence->subject == speed->subject &&
        convergence->reference == speed->reference) {
      clauses.back() += " and " + speed->short_claim;
    } else {
      clauses.push_back(clause_of(*speed));
    }
  }
  // Any other opening is a run's name, which keeps its own spelling.
  const bool opens_with_name =
      !clauses.empty() || (scores ? !scores->reference.empty() : serving.has_value());
  if (scores) clauses.push_back(clause_of(*scores));
  if (serving) clauses.push_back(clause_of(*serving));
  const auto failed_audit = [](const Run* run) {
    return run->result.failed_audit() && run->result.injected_fault().empty();
  };
  if (const size_t failed = std::ranges::count_if(inputs.untimed, failed_audit); failed > 0) {
    clauses.push_back(counted(failed, "throughput run") + " failed the audit");
  } else if (!speed && !inputs.untimed.empty()) {
    const auto has_fault = [](const Run* run) { return !run->result.injected_fault().empty(); };
    clauses.emplace_back(std::ranges::any_of(inputs.untimed, has_fault)
                             ? "a run with an injected fault has no speed"
                             : "no throughput run finished");
  }
  if (fleet) clauses.push_back(fleet->claim);
  if (suite) clauses.push_back(suite->claim);
  if (clauses.empty() && inputs.costs.empty() && !inputs.plans.empty())
    clauses.push_back(plan_finding(inputs)->claim);
  if (const size_t unpaired = inputs.unpaired.size(); convergence && unpaired > 0)
    clauses.push_back(counted(unpaired, "run") + " had no other run to be compared with");
  if (const size_t unpaired = inputs.unpaired_scores.size(); unpaired > 0 && unpaired < inputs.scores.size())
    clauses.push_back(counted(unpaired, "score file") + " had no other of the same data and settings");
  if (const std::string closing = closing_clause(inputs, convergence); !closing.empty())
    clauses.push_back(closing);
  if (clauses.empty()) return "";
  const std::string sentence = join(clauses, "; ") + ".";
  return opens_with_name ? sentence : capitalised(sentence);
}

}  // namespace accelbench::report
