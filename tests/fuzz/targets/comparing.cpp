#include "tests/fuzz/targets/comparing.hpp"

#include "analysis/compare/forms.hpp"
#include "analysis/report/page.hpp"
#include "analysis/report/render.hpp"
#include "core/text.hpp"
#include "tests/fuzz/harness.hpp"

namespace accelbench::fuzz {
namespace {

void write_reports(const Comparison& comparison) {
  comparison_markdown(comparison);
  comparison_junit(comparison);
  require(Json::accept(dump_json(comparison_json(comparison))), "a comparison is strict JSON");
}

RunFile with_another_seed(RunFile run) {
  run.workload["seed"] = "another";
  for (Series* series : {&run.log.train_loss, &run.log.eval_loss}) {
    for (double& loss : series->values) loss *= 0.999;
  }
  return run;
}

}  // namespace

void compare_runs(const RunFile& first, const RunFile& second) {
  const CompareSettings settings{.window = 2, .strict = true, .max_slowdown = 0.1};
  const auto compare = first.kind == "throughput" ? compare_throughput : compare_convergence;
  write_reports(compare(first, second, settings));
  compare(second, first, settings);
  write_reports(
      compare_seeds({first, with_another_seed(first)}, {second, with_another_seed(second)}, settings));

  const Comparison with_itself = compare(first, first, settings);
  require(!(with_itself.final_loss_gap > 0), "a run has no gap from itself");
}

void make_page(const std::vector<std::string>& files) {
  const Json page = report::page_content(report::Evidence(files, "", {}), "Title");
  // Templates take as long as all the rest, and vary little, so only some pages go through them.
  if (std::filesystem::file_size(files.front()) % 4 != 0) return;
  require(!contains(report::render_html(page), "<é"), "a file's text is escaped on the page");
  report::render_markdown(page);
}

}  // namespace accelbench::fuzz
