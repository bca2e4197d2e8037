#include "analysis/compare/stored_verdict.hpp"

#include <algorithm>

#include "analysis/compare/forms.hpp"
#include "analysis/compare/serving_speeds.hpp"
#include "analysis/compare/task_scores.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Why a stored pass vouches for nothing, or nothing.
std::string flaw_of_pass(const Fields& comparison, const StoredVerdict& stored) {
  if (comparison.boolean("final_loss_only") == true)
    return "only the final losses were compared; run compare without --final-loss-only";
  const std::string remedy = "; run compare again";
  for (const Fields& check : comparison.objects("checks")) {
    if (check.text("outcome") == "warning")
      return fmt::format("its check {} did not pass{}", in_quotes(check.text("name").value_or("")), remedy);
  }
  // Files without this key are from before a run that stops early, or a set of seeds, got every check.
  const bool is_lenient = comparison.find("final_loss_only") == nullptr;
  if (is_lenient && comparison.text("kind") == "seeds")
    return "the runs were not checked one by one" + remedy;
  if (undermines_pass(stored.reason) || (is_lenient && is_of_a_part(stored.reason)))
    return stored.reason + remedy;
  const auto warning = std::ranges::find_if(stored.warnings, undermines_pass);
  return warning == stored.warnings.end() ? "" : *warning + remedy;
}

/// A run that is only too slow has still learned the same, so the other checks give the verdict.
void leave_out_slowdown(const Fields& comparison, StoredVerdict& stored) {
  Comparison learning;
  bool is_slow = false;
  for (const Fields& check : comparison.objects("checks")) {
    const std::string name = check.text("name").value_or("");
    const auto outcome =
        value_named<Outcome>(check.text("outcome").value_or("")).value_or(Outcome::inconclusive);
    if (name == kSlowdownCheck) {
      is_slow = outcome > Outcome::pass;
    } else {
      learning.checks.push_back({name, outcome, check.text("detail").value_or("")});
    }
  }
  if (!is_slow || learning.checks.empty() || stored.verdict == Verdict::not_comparable) return;
  stored.verdict = learning.verdict();
  stored.reason = learning.summary();
}

}  // namespace

bool undermines_pass(std::string_view sentence) {
  return contains(sentence, "--strict would not pass") || contains(sentence, "this comparison cannot fail");
}

bool is_of_a_part(std::string_view reason) { return contains(reason, "; compared only over "); }

StoredVerdict read_verdict(const Fields& comparison) {
  if (comparison.text("schema") != kCompareSchema)
    comparison.refuse("schema", fmt::format("this version reads {}", kCompareSchema));
  if (comparison.text("kind") == "throughput" || comparison.text("kind") == kServingKind)
    comparison.refuse("kind", "speeds say nothing of convergence");
  if (comparison.text("kind") == "fleet")
    comparison.refuse("kind",
                      "a fleet is held against itself, so it says nothing of convergence; compare two runs");
  const Verdict verdict = comparison.required("verdict", comparison.choice<Verdict>("verdict"));
  StoredVerdict stored{verdict, comparison.required("reason", comparison.text("reason")),
                       read_platforms(comparison, "platforms"), comparison.texts("warnings"),
                       comparison.text("kind") == kScoresKind};
  leave_out_slowdown(comparison, stored);
  if (stored.verdict != Verdict::pass) return stored;
  if (const std::string flaw = flaw_of_pass(comparison, stored); !flaw.empty()) {
    stored.verdict = Verdict::inconclusive;
    stored.reason = flaw;
  }
  return stored;
}

std::optional<StoredVerdict> read_verdict_file(const LogSource& source) {
  const std::filesystem::path& path = source.path();
  const std::string_view text = source.text();
  if (!contains(text, fmt::format(R"("{}")", kCompareSchema))) return std::nullopt;
  return read_verdict(Fields(parse_json(text, path.string()), path.string()));
}

}  // namespace accelbench
