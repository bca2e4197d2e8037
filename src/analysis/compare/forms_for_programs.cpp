// The forms that programs read: JSON and JUnit XML.
#include <algorithm>

#include "analysis/compare/forms.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

Json divergence_json(const std::optional<Divergence>& found) {
  if (!found) return {};
  const std::optional<recorded::TensorName>& key = found->operation;
  return {
      {"step", found->step},
      {"quantity", found->quantity},
      {"layer", key && key->layer != kNoLayer ? Json(key->layer) : Json()},
      {"operation", key ? Json(key->operation) : Json()},
      {"direction", key ? Json(name_of(key->direction)) : Json()},
  };
}

/// The element that marks a test case as other than passed, or null.
const char* junit_element(Outcome outcome) {
  return outcome == Outcome::fail           ? "failure"
         : outcome == Outcome::inconclusive ? "error"
         : outcome == Outcome::skipped      ? "skipped"
                                            : nullptr;
}

}  // namespace

Json comparison_json(const Comparison& comparison) {
  Json json{
      {"schema", kCompareSchema},
      {"kind", comparison.kind},
      {"verdict", name_of(comparison.verdict())},
      {"reason", comparison.summary()},
      {"strict", comparison.is_strict},
      {"final_loss_only", comparison.is_final_loss_only},
      {"reference", comparison.reference},
      {"candidate", comparison.candidate},
      {"platforms", platforms_json(comparison.platforms)},
      {"final_loss_gap", or_null(comparison.final_loss_gap)},
      {"first_divergence", divergence_json(comparison.first_divergence)},
      {"checks", Json::array()},
      {"warnings", comparison.warnings},
      {"differences", Json::array()},
  };
  for (const Check& check : comparison.checks)
    json["checks"].push_back(
        {{"name", check.name}, {"outcome", name_of(check.outcome)}, {"detail", check.detail}});
  for (const Difference& found : comparison.differences)
    json["differences"].push_back(
        {{"field", found.field}, {"reference", found.first}, {"candidate", found.second}});
  json.update(comparison.figures);
  return json;
}

std::string comparison_junit(const Comparison& comparison) {
  std::vector<Check> cases = comparison.checks;
  if (!comparison.refusal.empty()) cases.push_back({"Comparable", Outcome::inconclusive, comparison.refusal});
  const auto count = [&](Outcome outcome) { return std::ranges::count(cases, outcome, &Check::outcome); };
  std::string text = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"accelbench compare\" "
      "tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n",
      cases.size(), count(Outcome::fail), count(Outcome::inconclusive), count(Outcome::skipped));
  for (const Check& check : cases) {
    text +=
        fmt::format("    <testcase classname=\"accelbench.{}\" name=\"{}\">\n", comparison.kind, check.name);
    if (const char* element = junit_element(check.outcome))
      text += fmt::format("      <{} message=\"{}\"/>\n", element, markup_text(check.detail));
    text += fmt::format("      <system-out>{}: {}</system-out>\n    </testcase>\n", name_of(check.outcome),
                        markup_text(check.detail));
  }
  return fmt::format("{}    <system-out>{}</system-out>\n  </testsuite>\n</testsuites>\n", text,
                     markup_text(comparison_table(comparison)));
}

}  // namespace accelbench
