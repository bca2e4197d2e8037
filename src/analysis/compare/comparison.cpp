#include "analysis/compare/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

const Check* first_with(const std::vector<Check>& checks, Outcome outcome) {
  const auto found = std::ranges::find(checks, outcome, &Check::outcome);
  return found == checks.end() ? nullptr : &*found;
}

}  // namespace

int exit_code_of(Verdict verdict) {
  constexpr std::array kExitCodes{kExitOk, kExitCheckFailed, kExitInconclusive, kExitBadInput};
  return kExitCodes.at(static_cast<size_t>(verdict));
}

Verdict Comparison::verdict() const {
  if (first_with(checks, Outcome::fail) != nullptr) return Verdict::fail;
  if (!refusal.empty()) return Verdict::not_comparable;
  return first_with(checks, Outcome::inconclusive) != nullptr ? Verdict::inconclusive : Verdict::pass;
}

std::string Comparison::summary() const {
  if (const Check* failed = first_with(checks, Outcome::fail))
    return fmt::format("{}: {}", failed->name, failed->detail);
  if (!refusal.empty()) return refusal;
  if (const Check* open = first_with(checks, Outcome::inconclusive)) return open->detail;
  const std::string extent = coverage.empty() ? "" : "; compared only over " + coverage;
  if (is_final_loss_only) return "the final losses agree, and nothing else was checked" + extent;
  const auto skipped = std::ranges::count(checks, Outcome::skipped, &Check::outcome);
  return skipped == 0 ? "every check passed" + extent
                      : fmt::format("every check that applies passed; {} skipped{}", skipped, extent);
}

std::string Comparison::divergence_text() const {
  if (!first_divergence) return "";
  const Divergence& found = *first_divergence;
  return fmt::format("{} {}, {}", unit, found.step,
                     found.operation ? found.operation->label() : found.quantity);
}

void Comparison::add(Check check) {
  const auto namesake = std::ranges::find(checks, check.name, &Check::name);
  if (namesake == checks.end()) {
    checks.push_back(std::move(check));
  } else if (check.outcome > namesake->outcome) {
    *namesake = std::move(check);
  }
}

void Comparison::warn(const std::string& message) {
  if (std::ranges::find(warnings, message) == warnings.end()) warnings.push_back(message);
}

void Comparison::note_divergence(const Divergence& found) {
  if (!first_divergence || found.step < first_divergence->step) first_divergence = found;
}

void Comparison::include(const Comparison& part, const std::string& label) {
  for (const Check& check : part.checks)
    add({check.name, check.outcome, fmt::format("{}: {}", label, check.detail)});
  for (const std::string& warning : part.warnings) warn(warning);
  if (part.first_divergence) note_divergence(*part.first_divergence);
  if (refusal.empty()) refusal = part.refusal;
}

double floored_gap(double reference, double candidate, double floor) {
  return reference == candidate ? 0 : std::abs(candidate - reference) / std::max(std::abs(reference), floor);
}

std::string gap_text(double fraction) {
  return (fraction >= 10 ? fixed(100 * fraction, 0) : significant(100 * fraction, 3)) + "%";
}

}  // namespace accelbench
