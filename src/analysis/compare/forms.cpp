#include "analysis/compare/forms.hpp"

#include <algorithm>
#include <cctype>

#include "analysis/phrasing.hpp"
#include "util/mustache.hpp"
#include "util/table.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

std::string files_text(const std::vector<std::string>& files) {
  return files.size() <= 2 ? join(files)
                           : fmt::format("{} runs: {} to {}", files.size(), files.front(), files.back());
}

std::string value_text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : brief(value);
}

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

Json checks_json(const std::vector<Check>& checks) {
  Json list = Json::array();
  for (const Check& check : checks)
    list.push_back({{"name", check.name}, {"outcome", name_of(check.outcome)}, {"detail", check.detail}});
  return list;
}

Json samples_json(const DifferingSamples& differing) {
  Json list = Json::array();
  for (const auto& [row, prompt, expected, reference, candidate] : differing.worst)
    list.push_back({{"row", row},
                    {"prompt", prompt},
                    {"expected", expected},
                    {"reference", reference},
                    {"candidate", candidate}});
  return list;
}

std::string outputs_text(const DifferingSamples& differing) {
  if (differing.total == 0) return "";
  return fmt::format("{} of {} differ", grouped(differing.count), grouped(differing.total));
}

Table samples_table(const DifferingSamples& differing) {
  Table table;
  if (differing.total > 0) table.add({"Outputs", outputs_text(differing)});
  for (const auto& [row, prompt, expected, reference, candidate] : differing.worst) {
    table.add({fmt::format("Row {}", row), prompt});
    table.add({"  Expected", expected});
    table.add({"  Reference", reference});
    table.add({"  Candidate", candidate});
  }
  return table;
}

void add_task_scores(const Comparison& comparison, Json& json) {
  for (const ScoreChange& change : comparison.score_changes) {
    const char* method = change.is_paired ? "paired_bootstrap" : "standard_errors";
    json["scores"].push_back({{"name", change.key},
                              {"reference", change.reference},
                              {"candidate", change.candidate},
                              {"change_interval", interval_json(change.interval)},
                              {"method", change.interval ? Json(method) : Json()},
                              {"margin", change.margin},
                              {"samples", change.samples},
                              {"outcome", name_of(change.check.outcome)}});
  }
  if (const DifferingSamples& differing = comparison.differing; differing.total > 0)
    json["outputs"] = {
        {"samples", differing.total}, {"differing", differing.count}, {"worst", samples_json(differing)}};
}

}  // namespace

std::string comparison_table(const Comparison& comparison) {
  Table files;
  files.add({"Reference", files_text(comparison.reference)});
  files.add({"Candidate", files_text(comparison.candidate)});
  Table differing;
  if (!comparison.differences.empty()) differing.add({"Differences", "Reference", "Candidate"});
  for (const Difference& found : comparison.differences)
    differing.add({"  " + found.field, value_text(found.first), value_text(found.second)});
  Table points;
  for (const std::vector<std::string>& row : comparison.points) points.add(row);
  Table checks;
  for (const Check& check : comparison.checks)
    checks.add({check.name, check.outcome == Outcome::fail ? "FAIL" : name_of(check.outcome), check.detail});
  Table ending;
  for (const std::string& warning : comparison.warnings) ending.add({"Warning", warning});
  if (comparison.first_divergence) ending.add({"First divergence", comparison.divergence_text()});
  ending.add({comparison.is_strict ? "Strict verdict" : "Verdict",
              fmt::format("{}: {}", verdict_text(comparison.verdict()), comparison.summary())});

  std::vector<std::string> sections{files.text(),
                                    differing.text(),
                                    plot_curves(comparison),
                                    samples_table(comparison.differing).text(),
                                    points.text(),
                                    checks.text(),
                                    ending.text()};
  std::erase(sections, "");
  return join(sections, "\n");
}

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
      {"checks", checks_json(comparison.checks)},
      {"warnings", comparison.warnings},
      {"differences", Json::array()},
  };
  for (const Difference& found : comparison.differences)
    json["differences"].push_back(
        {{"field", found.field}, {"reference", found.first}, {"candidate", found.second}});
  json.update(comparison.figures);
  add_task_scores(comparison, json);
  return json;
}

std::string comparison_markdown(const Comparison& comparison) {
  Json values{{"strict", comparison.is_strict},
              {"verdict", verdict_text(comparison.verdict())},
              {"reason", comparison.summary()},
              {"reference", files_text(comparison.reference)},
              {"candidate", files_text(comparison.candidate)},
              {"divergence", comparison.divergence_text()},
              {"warnings", comparison.warnings},
              {"has_checks", !comparison.checks.empty()},
              {"checks", checks_json(comparison.checks)},
              {"outputs", outputs_text(comparison.differing)},
              {"has_samples", !comparison.differing.worst.empty()},
              {"samples", samples_json(comparison.differing)},
              {"plot", plot_curves(comparison)},
              {"has_differences", !comparison.differences.empty()}};
  for (const auto& [field, first, second] : comparison.differences)
    values["differences"].push_back(
        {{"field", field}, {"first", value_text(first)}, {"second", value_text(second)}});
  for (const std::vector<std::string>& row : comparison.points)
    values["points"].push_back({{"cells", row}, {"is_header", &row == comparison.points.data()}});
  return render_template("src/analysis/compare/templates/comparison.md", values, markdown_text);
}

std::string comparison_junit(const Comparison& comparison) {
  std::vector<Check> checks = comparison.checks;
  if (!comparison.refusal.empty())
    checks.push_back({"Comparable", Outcome::inconclusive, comparison.refusal});
  return junit_xml("compare", comparison.kind, checks, comparison_table(comparison));
}

std::string verdict_text(Verdict verdict) {
  std::string text = name_of(verdict);
  for (char& c : text) c = c == '_' ? ' ' : static_cast<char>(std::toupper(c));
  return text;
}

std::string junit_xml(const std::string& command, const std::string& kind, const std::vector<Check>& checks,
                      const std::string& table) {
  constexpr std::array kElementByOutcome{"skipped", "", "error", "failure"};
  Json cases = checks_json(checks);
  for (size_t i = 0; i < checks.size(); ++i)
    cases[i]["element"] = kElementByOutcome.at(static_cast<size_t>(checks[i].outcome));
  const auto count = [&](Outcome outcome) { return std::ranges::count(checks, outcome, &Check::outcome); };
  return render_template("src/analysis/compare/templates/junit.xml",
                         {{"command", command},
                          {"kind", kind},
                          {"tests", checks.size()},
                          {"failures", count(Outcome::fail)},
                          {"errors", count(Outcome::inconclusive)},
                          {"skipped", count(Outcome::skipped)},
                          {"cases", cases},
                          {"table", table}});
}

}  // namespace accelbench
