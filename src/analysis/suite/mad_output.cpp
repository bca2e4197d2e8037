#include "analysis/suite/mad_output.hpp"

#include <cmath>

#include "util/text.hpp"

namespace accelbench::suite {

CsvTable mad_table(const recorded::Result& result) {
  std::string model = result.workload.text("model.name");
  // A slice's speed is not the whole model's, so its name says so.
  if (result.workload.is_on("model.slice"))
    model += fmt::format("_{}-layer-slice", result.workload.count("model.layers").value_or(0));
  CsvTable table{{"model", "performance", "metric", "training_precision", "n_gpus"}};
  for (const recorded::Metric& metric : result.metrics()) {
    table.rows.push_back({{"model", model},
                          {"performance", std::isfinite(metric.value) ? fmt::format("{}", metric.value) : ""},
                          {"metric", metric.name},
                          {"training_precision", result.precision()},
                          {"n_gpus", std::to_string(result.ranks())}});
  }
  return table;
}

std::string mad_performance_line(const recorded::Result& result) {
  const recorded::Metric headline = result.metrics().front();
  return std::isfinite(headline.value) ? fmt::format("performance: {} {}\n", headline.value, headline.name)
                                       : "";
}

}  // namespace accelbench::suite
