// The three findings as one sentence, which says no more than the files do.
#include <algorithm>

#include "analysis/report/findings.hpp"
#include "analysis/report/wording.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

std::string clause_of(const Finding& finding) { return fmt::format("{} {}", finding.subject, finding.claim); }

/// The worst verdict on learning, where that came in an output of `compare` or `cost`.
std::string given_clause(const Evidence& evidence) {
  const char* outcome = evidence.learning == Tone::good  ? "passed"
                        : evidence.learning == Tone::bad ? "failed"
                                                         : "was inconclusive";
  for (const GivenVerdict& given : evidence.verdicts) {
    if (tone_of(given.stored.verdict) == evidence.learning)
      return fmt::format("the convergence check in {} {}", given.file, outcome);
  }
  return fmt::format("the convergence check behind the cost {}", outcome);
}

/// Where the cheapest offers would train, if a pass elsewhere could seem to vouch for them.
std::vector<Platform> unchecked_offers(const Evidence& evidence) {
  if (evidence.quotes.empty() || evidence.learning != Tone::good) return {};
  std::vector<Platform> unchecked = evidence.quotes.front().unchecked;
  std::erase_if(unchecked, [&](const Platform& platform) { return platform.is_among(evidence.passed); });
  return unchecked;
}

/// What the page's own comparisons leave unsaid of learning, or nothing.
std::string closing_clause(const Evidence& evidence, const std::optional<Finding>& learning) {
  if (const std::vector<Platform> unchecked = unchecked_offers(evidence); !unchecked.empty())
    return unchecked_text(unchecked);
  if (evidence.learning > (learning ? learning->tone : Tone::neutral)) return given_clause(evidence);
  if (learning) return "";
  return evidence.unjudged.empty() ? "learning was not tested"
                                   : "learning was not compared, for want of a second run";
}

}  // namespace

std::string verdict_sentence(const Evidence& evidence, const Findings& found) {
  const auto& [learning, speed, cost] = found;
  std::vector<std::string> clauses;
  if (learning) clauses.push_back(clause_of(*learning));
  // The speed of a run that learns something else is no reason to buy.
  if (speed && !evidence.learning_fails()) {
    if (learning && learning->tone == Tone::good && learning->subject == speed->subject &&
        learning->reference == speed->reference) {
      clauses.back() += " and " + speed->short_claim;
    } else {
      clauses.push_back(clause_of(*speed));
    }
  }
  if (!speed && !evidence.untimed.empty()) {
    clauses.emplace_back(std::ranges::any_of(evidence.untimed, &Run::has_fault)
                             ? "a run with a planted fault has no speed"
                             : "no throughput run finished");
  }
  if (cost) clauses.push_back(clause_of(*cost));
  if (const size_t unjudged = evidence.unjudged.size(); learning && unjudged > 0)
    clauses.push_back(counted(unjudged, "run") + " had no partner to be judged against");
  if (const std::string closing = closing_clause(evidence, learning); !closing.empty())
    clauses.push_back(closing);
  // A run's name keeps its own spelling.
  const std::string sentence = join(clauses, "; ") + ".";
  return learning || (speed && !evidence.learning_fails()) ? sentence : capitalised(sentence);
}

}  // namespace accelbench::report
