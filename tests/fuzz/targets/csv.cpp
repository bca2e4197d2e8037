// A perf.csv as the baseline, then what a script gave: its `multiple_results`, and its log.
#include "analysis/report/page.hpp"
#include "analysis/suite/baseline.hpp"
#include "analysis/suite/script_output.hpp"
#include "tests/fuzz/harness.hpp"
#include "util/text.hpp"

namespace accelbench::fuzz {
namespace {

void rewrite_table(const suite::CsvTable& table) {
  report::suite_page(table, "absent", report::Hosts::hidden, false);
  const std::string text = table.text();
  require_passes("a table that we wrote can be read", [&] {
    const suite::CsvTable again = suite::read_csv_table(write_scratch("again.csv", text));
    const auto figures = [](const suite::CsvTable& of) {
      std::vector<double> found;
      for (const suite::Row& row : of.rows) {
        if (const auto figure = suite::number_in(row)) found.push_back(*figure);
      }
      return found;
    };
    require(figures(again) == figures(table), "a table's figures read back the same");
  });
}

}  // namespace

void fuzz_csv(std::string_view input) {
  const auto files = split_files(input, 3);
  suite::find_error_line(files[2], {{"Error:", "FAILED"}, {"benign"}});
  passes([&] {
    require(suite::number_in(suite::read_performance(files[2])).has_value(), "a log's figure is a number");
  });

  const std::filesystem::path earlier = write_scratch("perf.csv", files[0]);
  rewrite_table(suite::read_csv_table(earlier));
  const suite::Baseline baseline(earlier, 0.05);
  suite::CsvTable measured = suite::read_multiple_results(write_scratch("results.csv", files[1]));
  for (suite::Row& row : measured.rows) row["status"] = row["performance"].empty() ? "FAILURE" : "SUCCESS";
  const suite::Case run{{.name = "run", .multiple_results = "results.csv"}};
  require(baseline.judge_script(run, measured).rows.size() == measured.rows.size(),
          "each row has a place for a judgement");
}

}  // namespace accelbench::fuzz
