// `report`: result files as one page.
#include <algorithm>

#include "accelbench/error.hpp"
#include "analysis/report/page.hpp"
#include "analysis/report/render.hpp"
#include "cli/commands.hpp"
#include "cli/compare.hpp"
#include "cli/outputs.hpp"
#include "util/log.hpp"

namespace accelbench {
namespace {

constexpr const char* kDefaultPage = "report.html";
constexpr const char* kDefaultTitle = "Accelerator report";

int run_report(const Arguments& arguments) {
  const CompareSettings rules = compare_settings_from(arguments);
  for (const std::string name : {"strict", "loss-margin", "grad-margin", "fingerprint-scale"}) {
    if (rules.final_loss_only && (name == "strict" ? rules.strict : arguments.has(name)))
      arguments.refuse(name, "--final-loss-only leaves out the checks that it sets");
  }
  const std::string title = arguments.text("title").value_or(kDefaultTitle);
  const std::vector<std::string> files = arguments.list("files");
  if (files.empty())
    throw BadInput("report takes one or more files: results, training logs, or outputs of cost or compare");

  std::vector<std::filesystem::path> inputs(files.begin(), files.end());
  inputs.emplace_back(arguments.text("config").value_or(""));
  Outputs outputs(inputs);
  const std::string page_path =
      arguments.text("output").value_or(arguments.has("markdown") ? "" : kDefaultPage);
  // `--output *.json` would put the page in place of the first result.
  std::error_code ignored;
  if (has_extension(page_path, ".json") && std::filesystem::exists(page_path, ignored))
    arguments.refuse("output", "that file exists, and the page is HTML, not JSON");
  outputs.expect("output", page_path);
  outputs.expect_from(arguments, "markdown");
  outputs.move_earlier_aside();

  const report::Evidence evidence(files, arguments.text("column").value_or(""), rules,
                                  arguments.flag("hosts") ? report::Hosts::shown : report::Hosts::hidden);
  const auto has_columns = [](const report::Run& run) { return run.file.log.has_columns; };
  if (arguments.has("column") && std::ranges::none_of(evidence.runs, has_columns))
    arguments.refuse("column", "none of the files is a table with a header");

  const Json page = report::page_content(evidence, title);
  const auto render_page = has_extension(page_path, ".md") ? report::render_markdown : report::render_html;
  if (outputs.has("output")) outputs.write("output", render_page(page));
  if (outputs.has("markdown")) outputs.write("markdown", report::render_markdown(page));
  outputs.finish(printable(page.at("verdict").get<std::string>()) + "\n");
  if (!page_path.empty() && page_path != "-") log_info("wrote " + page_path);
  return kExitOk;
}

}  // namespace

Command report_command() {
  std::vector<Option> options{
      {"files", "FILE", "Results, training logs, and outputs of cost and compare; references first",
       Option::Takes::positional},
      {"output", "FILE",
       fmt::format("Write the page here; - is stdout [{}, unless --markdown]", kDefaultPage)},
      {"markdown", "FILE", "Write Markdown here; - is stdout"},
      {"title", "TEXT", fmt::format("The page's title [{}]", kDefaultTitle)},
      {"hosts", "", "Show the names of the hosts", Option::Takes::flag},
      {"column", "NAME", "The loss in a table with several"},
  };
  constexpr std::array<std::string_view, 9> kAsInCompare{
      "config", "threshold",   "window",      "strict",           "final-loss-only",
      "steps",  "loss-margin", "grad-margin", "fingerprint-scale"};
  for (const Option& option : compare_command().options) {
    if (std::ranges::count(kAsInCompare, option.name) > 0) options.push_back(option);
  }
  return {"report", "Put results on one page, with the verdict first", options, run_report};
}

}  // namespace accelbench
