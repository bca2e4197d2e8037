// MLflow's file store, where each metric is a file of lines "TIME VALUE STEP".
#include <filesystem>

#include "analysis/logs/formats.hpp"
#include "analysis/logs/metric_names.hpp"
#include "util/csv.hpp"
#include "util/text.hpp"

namespace accelbench {

Series mlflow_series(std::string_view text) {
  constexpr int64_t kEarliestMilliseconds = 1'000'000'000'000;
  Series series;
  for (csv::Reader row(text, ' '); row.next();) {
    const std::optional<double> value = parse_double(row.cell(1));
    const std::optional<int64_t> step = whole_step(parse_double(row.cell(2)));
    if (parse_integer(row.cell(0)).value_or(0) < kEarliestMilliseconds || !value || !step) return {};
    series.add(*step, *value);
  }
  return series;
}

void read_mlflow_metric(std::string_view text, const std::string& column, TrainingLog& log) {
  log.format = "MLflow metric";
  const std::filesystem::path path = log.name;
  const std::string name = path.filename().string();
  // Outside the store, a file's name is the user's, and says something only if it names an evaluation's loss.
  const size_t store = log.name.rfind("metrics/");
  const std::string label = store != std::string::npos ? log.name.substr(log.name.find('/', store) + 1)
                            : metric_named(name) == Metric::eval_loss ? name
                                                                      : "";
  take_named_series({{"value", mlflow_series(text)}}, column, log, label);
}

}  // namespace accelbench
