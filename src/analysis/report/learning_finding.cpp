// Whether the runs learn the same, in a clause.
#include <algorithm>

#include "analysis/report/findings.hpp"
#include "analysis/report/wording.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

std::string learning_claim(const Judgement& judged) {
  const Comparison& comparison = judged.comparison;
  if (judged.reference == nullptr) return "diverged";
  const std::string& reference = judged.reference->name;
  if (comparison.verdict() == Verdict::fail) return "does not learn the same as " + reference;
  if (comparison.verdict() == Verdict::not_comparable) return "cannot be compared with " + reference;
  if (comparison.verdict() == Verdict::inconclusive) return "was not shown to learn the same as " + reference;
  if (comparison.is_final_loss_only)
    return fmt::format("ends near the loss of {}, and nothing else was checked", reference);
  // Only a fingerprint shows that more than the curves agree.
  return (comparison.figures.contains("worst_fingerprint_share") ? "learns the same as "
                                                                 : "matches the losses of ") +
         reference;
}

Finding pair_finding(const Judgement& judged) {
  const Comparison& comparison = judged.comparison;
  std::vector<std::string> facts;
  if (comparison.final_loss_gap)
    facts.push_back(fmt::format("Final losses {} apart", gap_text(*comparison.final_loss_gap)));
  if (comparison.first_divergence) facts.push_back("First divergence: " + comparison.divergence_text());
  if (facts.empty()) facts.push_back(comparison.summary());
  if (const std::string workload = judged.candidate->setup.workload_text(); !workload.empty())
    facts.push_back(fmt::format("On {}, over {}", workload,
                                counted(judged.candidate->file.log.train_loss.steps.size(), "step")));
  Finding finding{.tone = tone_of(comparison),
                  .figure = verdict_word(comparison),
                  .detail = join(facts, ". ") + ".",
                  .subject = judged.candidate->name,
                  .claim = learning_claim(judged),
                  .reference = judged.reference ? judged.reference->name : "",
                  .caveats = comparison.warnings};
  if (!comparison.coverage.empty())
    finding.caveats.push_back("the losses were compared only over " + comparison.coverage);
  return finding;
}

Finding tally_finding(const std::vector<Judgement>& judgements) {
  const auto tone_of_judged = [](const Judgement& judged) { return tone_of(judged.comparison); };
  const auto count = [&](Tone tone) { return std::ranges::count(judgements, tone, tone_of_judged); };
  const Tone worst = tone_of_judged(judgements.front());
  const bool is_one = count(worst) == 1;
  const std::string all = counted(judgements.size(), "comparison");
  Finding finding{
      .tone = worst,
      .figure = fmt::format("{} of {} pass", grouped(count(Tone::good)), grouped(std::ssize(judgements))),
      .detail = worst == Tone::good
                    ? "Each run was held against the first of its workload or name."
                    : fmt::format("{} failed, and {} left doubt.", count(Tone::bad), count(Tone::caution)),
      .subject = worst == Tone::good ? fmt::format("All {} of learning", all)
                                     : fmt::format("{} of {} of learning", grouped(count(worst)), all),
      .claim = worst == Tone::good  ? "pass"
               : worst == Tone::bad ? (is_one ? "fails" : "fail")
                                    : (is_one ? "leaves doubt" : "leave doubt")};
  const auto warned = std::ranges::count_if(
      judgements, [](const Judgement& judged) { return !judged.comparison.warnings.empty(); });
  if (warned > 0)
    finding.caveats.push_back(fmt::format("compare gave warnings for {} of the {}", warned, all));
  return finding;
}

}  // namespace

std::optional<Finding> learning_finding(const Evidence& evidence) {
  if (evidence.judgements.empty()) return std::nullopt;
  return evidence.judgements.size() == 1 ? pair_finding(evidence.judgements.front())
                                         : tally_finding(evidence.judgements);
}

}  // namespace accelbench::report
