// The forms that people read: the terminal's table and Markdown.
#include <cctype>

#include "analysis/compare/forms.hpp"
#include "analysis/phrasing.hpp"
#include "util/table.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

std::string verdict_text(const Comparison& comparison) {
  std::string text = name_of(comparison.verdict());
  for (char& c : text) c = c == '_' ? ' ' : static_cast<char>(std::toupper(c));
  return text;
}

std::string files_text(const std::vector<std::string>& files) {
  return files.size() <= 2 ? join(files)
                           : fmt::format("{} runs: {} to {}", files.size(), files.front(), files.back());
}

std::string value_text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : brief(value);
}

std::string markdown_row(std::initializer_list<std::string> cells) {
  std::string row = "|";
  for (const std::string& cell : cells) row += " " + markdown_text(cell) + " |";
  return row + "\n";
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
  Table checks;
  for (const Check& check : comparison.checks)
    checks.add({check.name, check.outcome == Outcome::fail ? "FAIL" : name_of(check.outcome), check.detail});
  Table ending;
  for (const std::string& warning : comparison.warnings) ending.add({"Warning", warning});
  if (comparison.first_divergence) ending.add({"First divergence", comparison.divergence_text()});
  ending.add({comparison.is_strict ? "Strict verdict" : "Verdict",
              fmt::format("{}: {}", verdict_text(comparison), comparison.summary())});

  std::vector<std::string> sections{files.text(), differing.text(), plot_curves(comparison), checks.text(),
                                    ending.text()};
  std::erase(sections, "");
  return join(sections, "\n");
}

std::string comparison_markdown(const Comparison& comparison) {
  std::string text = fmt::format("## accelbench compare{}: {}\n\n", comparison.is_strict ? " --strict" : "",
                                 verdict_text(comparison));
  text += fmt::format("Reason: {}\n\n", markdown_text(comparison.summary()));
  text += fmt::format("- Reference: {}\n- Candidate: {}\n", markdown_text(files_text(comparison.reference)),
                      markdown_text(files_text(comparison.candidate)));
  if (comparison.first_divergence)
    text += fmt::format("- First divergence: {}\n", markdown_text(comparison.divergence_text()));
  for (const std::string& warning : comparison.warnings)
    text += fmt::format("- Warning: {}\n", markdown_text(warning));
  if (!comparison.checks.empty()) text += "\n| Check | Outcome | Detail |\n|---|---|---|\n";
  for (const Check& check : comparison.checks)
    text += markdown_row({check.name, name_of(check.outcome), check.detail});
  if (const std::string plot = plot_curves(comparison); !plot.empty())
    text += fmt::format("\n```text\n{}```\n", plot);
  if (!comparison.differences.empty()) text += "\n| Difference | Reference | Candidate |\n|---|---|---|\n";
  for (const Difference& found : comparison.differences)
    text += markdown_row({found.field, value_text(found.first), value_text(found.second)});
  return text;
}

}  // namespace accelbench
