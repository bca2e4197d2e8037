// Figures that several tools write alike.
#include <cmath>

#include "analysis/serving/importer.hpp"
#include "result/rate_noise.hpp"
#include "util/text.hpp"

namespace accelbench::serving {

Latency read_latency(const Fields& row, std::string_view name, double unit_ms) {
  const auto read = [&](const char* statistic) -> std::optional<double> {
    // The tools write 0 or NaN for what they could not measure, and 0 would meet any limit.
    const std::string key = fmt::format("{}_{}", statistic, name);
    const Json* value = row.find(key);
    if (value == nullptr || (value->is_number() && !std::isnormal(value->get<double>() * unit_ms)))
      return std::nullopt;
    return *row.positive(key) * unit_ms;
  };
  const std::optional<double> median = read("median");
  return {read("mean"), median ? median : read("p50"), read("p90"), read("p99")};
}

void copy_settings(const Fields& row, const std::vector<std::string>& keys, Point& point) {
  for (const std::string& key : keys) {
    if (const Json* value = row.find(key))
      point.settings[key] = value->is_string() ? value->get<std::string>() : brief(*value);
  }
}

std::optional<Interval> repeats_interval(double rate, const Fields& row, const std::string& key) {
  std::vector<double> logs = row.numbers(key);
  for (double& value : logs) {
    if (!(value > 0)) row.refuse(key, "each must be greater than 0");
    value = std::log(value);
  }
  if (logs.size() < 2) return std::nullopt;
  return RateNoise{variance_of_mean(logs), static_cast<double>(logs.size() - 1)}.interval_around(rate);
}

void set_batch_rates(double seconds, Point& point, Importer& importer) {
  if (!point.concurrency) point.concurrency = importer.need(&Facts::batch_size);
  if (!point.output_len) point.output_len = importer.need(&Facts::output_len);
  if (!point.input_len) point.input_len = importer.facts.input_len;
  const double requests_per_sec = static_cast<double>(*point.concurrency) / seconds;
  point.output_tokens_per_sec = requests_per_sec * *point.output_len;
  if (point.input_len) point.total_tokens_per_sec = requests_per_sec * (*point.input_len + *point.output_len);
  point.e2e_ms.mean = 1000 * seconds;
}

std::string precision_name(std::string_view word) {
  const std::map<std::string, std::string> ours{{"bfloat16", "bf16"}, {"float16", "fp16"}, {"half", "fp16"},
                                                {"f16", "fp16"},      {"float32", "fp32"}, {"f32", "fp32"},
                                                {"auto", ""}};
  const std::string name = lowercase(word);
  return ours.contains(name) ? ours.at(name) : name;
}

}  // namespace accelbench::serving
