#include "tests/fuzz/targets/comparing.hpp"

#include "analysis/compare/forms.hpp"
#include "analysis/report/page.hpp"
#include "tests/fuzz/harness.hpp"
#include "util/text.hpp"

namespace accelbench::fuzz {
namespace {

RunFile with_another_seed(RunFile run) {
  run.path += ".another";
  run.result.workload.json["seed"] = "another";
  for (Series* series : {&run.log.train_loss, &run.log.eval_loss}) {
    for (double& loss : series->values) loss *= 0.999;
  }
  return run;
}

}  // namespace

void write_reports(const Comparison& comparison) {
  comparison_markdown(comparison);
  comparison_junit(comparison);
  require(Json::accept(dump_json(comparison_json(comparison))), "a comparison is strict JSON");
}

void compare_runs(const RunFile& first, const RunFile& second) {
  const CompareSettings settings{.window = 2, .strict = true, .max_slowdown = 0.1};
  const RunFile first_again = with_another_seed(first);
  const RunFile second_again = with_another_seed(second);
  write_reports(accelbench::compare_runs({&first}, {&second}, settings));
  accelbench::compare_runs({&second}, {&first}, {.final_loss_only = true});
  accelbench::compare_runs({&first, &first_again}, {&second}, {.steps = 3});
  write_reports(accelbench::compare_runs({&first, &first_again}, {&second, &second_again}, settings));

  RunFile copy = first;
  copy.path += ".copy";
  require(!(accelbench::compare_runs({&first}, {&copy}, settings).final_loss_gap > 0),
          "a run has no gap from its copy");
}

void make_page(const std::vector<std::string>& files) {
  const Json page = report::page_content(report::Inputs(files, "", {}), "Title");
  // Templates take as long as all the rest, and vary little, so only some pages go through them.
  if (std::filesystem::file_size(files.front()) % 4 != 0) return;
  require(!contains(report::render_html(page), "<é"), "a file's text is escaped on the page");
  report::render_markdown(page);
}

}  // namespace accelbench::fuzz
