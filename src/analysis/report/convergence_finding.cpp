// Whether the runs learn the same, in a clause.
#include "analysis/report/sections.hpp"

namespace accelbench::report {
namespace {

std::string pair_claim(const RunComparison& pair) {
  const Comparison& comparison = pair.comparison;
  if (pair.reference == nullptr)
    return pair.candidate->result.failed_audit() ? "failed its audit" : "diverged";
  const std::string& reference = pair.reference->name;
  if (comparison.verdict() == Verdict::fail) return "does not learn the same as " + reference;
  if (comparison.verdict() == Verdict::not_comparable) return "cannot be compared with " + reference;
  if (comparison.verdict() == Verdict::inconclusive) return "was not shown to learn the same as " + reference;
  if (comparison.is_final_loss_only)
    return fmt::format("ends near the loss of {}, and nothing else was checked", reference);
  // Only a fingerprint shows that more than the curves agree.
  return (comparison.fingerprints_agree ? "learns the same as " : "matches the losses of ") + reference;
}

Finding pair_finding(const RunComparison& pair) {
  const Comparison& comparison = pair.comparison;
  std::vector<std::string> facts;
  if (const std::optional<double> gap = comparison.final_loss_gap) {
    // Near zero, losses that agree can be many times each other.
    const auto check = std::ranges::find(comparison.checks, "Final loss", &Check::name);
    const bool is_excused = check != comparison.checks.end() && check->outcome == Outcome::pass &&
                            *gap > CompareSettings().threshold;
    facts.push_back(is_excused ? "The final losses agree within their margin"
                               : fmt::format("Final losses {} apart", gap_text(*gap)));
  }
  if (comparison.first_divergence) facts.push_back("First divergence: " + comparison.divergence_text());
  if (facts.empty()) facts.push_back(comparison.summary());
  if (const std::string workload = pair.candidate->configuration.workload_text(); !workload.empty())
    facts.push_back(fmt::format("On {}, over {}", workload,
                                counted(pair.candidate->log.train_loss.steps.size(), "step")));
  Finding finding{.tone = tone_of(comparison),
                  .figure = verdict_word(comparison),
                  .detail = join(facts, ". ") + ".",
                  .subject = pair.candidate->name,
                  .claim = pair_claim(pair),
                  .reference = pair.reference ? pair.reference->name : "",
                  .caveats = comparison.warnings};
  if (!comparison.coverage.empty())
    finding.caveats.push_back("the losses were compared only over " + comparison.coverage);
  return finding;
}

Finding tally_finding(const std::vector<RunComparison>& comparisons) {
  const auto tone_of_pair = [](const RunComparison& pair) { return tone_of(pair.comparison); };
  const auto count = [&](Tone tone) { return std::ranges::count(comparisons, tone, tone_of_pair); };
  const Tone worst = tone_of_pair(comparisons.front());
  const std::string all = counted(comparisons.size(), "convergence comparison");
  Finding finding{
      .tone = worst,
      .figure = fmt::format("{} of {} pass", grouped(count(Tone::good)), grouped(std::ssize(comparisons))),
      .detail = "Each run was compared with the first of its workload or name.",
      .subject = "All " + all,
      .claim = "pass"};
  if (worst != Tone::good) {
    const bool is_one = count(worst) == 1;
    finding.detail = fmt::format("Failed: {}. Inconclusive: {}.", count(Tone::bad), count(Tone::caution));
    finding.subject = fmt::format("{} of {}", grouped(count(worst)), all);
    finding.claim =
        worst == Tone::bad ? (is_one ? "fails" : "fail") : (is_one ? "is inconclusive" : "are inconclusive");
  }
  const auto warned = std::ranges::count_if(
      comparisons, [](const RunComparison& pair) { return !pair.comparison.warnings.empty(); });
  if (warned > 0)
    finding.caveats.push_back(fmt::format("compare gave warnings for {} of the {}", warned, all));
  return finding;
}

}  // namespace

std::optional<Finding> convergence_finding(const Inputs& inputs) {
  if (inputs.comparisons.empty()) return std::nullopt;
  return inputs.comparisons.size() == 1 ? pair_finding(inputs.comparisons.front())
                                        : tally_finding(inputs.comparisons);
}

}  // namespace accelbench::report
