// `report`: result files as one page.
#include <algorithm>

#include "analysis/report/page.hpp"
#include "analysis/report/wording.hpp"
#include "cli/commands.hpp"
#include "cli/compare.hpp"
#include "cli/outputs.hpp"
#include "util/log.hpp"

namespace accelbench {
namespace {

constexpr const char* kDefaultPage = "report.html";

struct ReportOptions : ConvergenceOptions {
  std::vector<std::string> files;
  std::string markdown;
  std::string title = "Accelerator report";
  std::string note;
  bool hosts = false;
  bool show_samples = false;
  bool fleet = false;
  std::string column;

  ReportOptions() {
    add("files", files, input_file(),
        "Results of training and serving, scores, logs, and the outputs of cost, compare and plan. Put "
        "reference runs first",
        {.takes = Takes::positional, .placeholder = "FILE..."});
    add_output("output", output, "Write the HTML page to this file, or to stdout with -",
               {.by_default = fmt::format("{}, unless --markdown is given", kDefaultPage)});
    add_output("markdown", markdown, "Write Markdown to this file, or to stdout with -");
    add("title", title, text({"TEXT"}), "The title of the page");
    add("note", note, text({"TEXT"}), "A note of your own, for the top of the page");
    add_flag("hosts", hosts, "Show host names, which are otherwise left out");
    add_flag("show-samples", show_samples,
             "Quote prompts and outputs on which two models differ, which are otherwise left out");
    add_flag("fleet", fleet,
             "Judge the results as the nodes of a fleet, even if their hosts and dates do not show one");
    add("column", column, text({"NAME"}), "The column that holds the loss, in a table with several");
    add_config();
    add_convergence_options();
  }
};

int run_report(ReportOptions& options) {
  if (options.rules.final_loss_only) options.refuse_checks_beyond_final_loss();
  if (options.files.empty())
    throw BadInput("report takes one or more files: results, training logs, or outputs of cost or compare");

  if (options.output.empty() && options.markdown.empty()) options.output = kDefaultPage;
  // `--output *.json` would put the page in place of the first result.
  std::error_code ignored;
  if (has_extension(options.output, ".json") && std::filesystem::exists(options.output, ignored))
    options.refuse("output", "that file exists, and the page is HTML, not JSON");
  Outputs outputs(options);
  outputs.move_earlier_aside();

  report::Inputs inputs(options.files, options.column, options.rules,
                        options.hosts ? report::Hosts::shown : report::Hosts::hidden, options.fleet);
  inputs.note = options.note;
  inputs.shows_samples = options.show_samples;
  options.check_score_options(inputs.scores);
  const auto has_columns = [](const report::Run& run) { return run.log.has_columns; };
  if (!options.column.empty() && std::ranges::none_of(inputs.runs, has_columns))
    options.refuse("column", "none of the files is a table with a header");

  const Json page = report::page_content(inputs, options.title);
  const auto render_page =
      has_extension(options.output, ".md") ? report::render_markdown : report::render_html;
  if (outputs.has("output")) outputs.write("output", render_page(page));
  if (outputs.has("markdown")) outputs.write("markdown", report::render_markdown(page));
  outputs.finish(printable(report::join_filled({page.at("verdict"), page.at("evidence")}, "\n")) + "\n");
  if (!options.output.empty() && options.output != "-") log_info("wrote " + options.output);
  return kExitOk;
}

}  // namespace

Command report_command() {
  return {{"report",
           "Put results on one page, with the verdict first",
           {"h100/*.json mi300x/*.json cost.json --output report.html"}},
          run_report};
}

}  // namespace accelbench
