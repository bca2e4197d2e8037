// Two training logs of any format, then optionally a --column.
#include <algorithm>

#include "tests/fuzz/harness.hpp"
#include "tests/fuzz/targets/comparing.hpp"
#include "util/text.hpp"

namespace accelbench::fuzz {
namespace {

RunFile read_log(const std::string& name, std::string_view text, const std::string& column) {
  RunFile run = read_run_file(write_scratch(name, text), column);
  std::vector<const Series*> curves{&run.log.train_loss, &run.log.grad_norm, &run.log.eval_loss};
  for (const auto& [score, series] : run.log.scores) curves.push_back(&series);
  for (const Series* series : curves) {
    require(series->steps.size() == series->values.size(), "each step has a value");
    require(run.result.origin != recorded::Origin::log ||
                std::ranges::adjacent_find(series->steps, std::greater_equal()) == series->steps.end(),
            "a log's steps ascend");
  }
  return run;
}

}  // namespace

void fuzz_logs(std::string_view input) {
  const auto files = split_files(input, 3);
  const std::string column(files[2] == files[1] ? "" : trimmed(files[2]));
  const RunFile first = read_log("first", files[0], column);
  const RunFile second = read_log("second", files[1], column);
  compare_runs(first, second);
  // A page takes far longer than the rest, so only some inputs get one.
  if (column.empty() && input.size() % 4 == 0) make_page({first.path, second.path});
}

}  // namespace accelbench::fuzz
