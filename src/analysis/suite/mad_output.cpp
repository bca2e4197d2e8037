#include "analysis/suite/mad_output.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "accelbench/error.hpp"
#include "util/log.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

/// Null if it is missing.
Json value_at(const Json& json, const std::string& pointer) {
  return json.value(Json::json_pointer(pointer), Json());
}

std::string text_at(const Json& json, const std::string& pointer) {
  const Json value = value_at(json, pointer);
  if (value.is_string()) return value.get<std::string>();
  return value.is_null() ? "" : value.dump();
}

std::string_view line_around(std::string_view log, size_t position) {
  const size_t start = log.find_last_of("\r\n", position) + 1;
  return log.substr(start, log.find_first_of("\r\n", position) - start);
}

bool skip_any(std::string_view& text, std::string_view characters) {
  const size_t count = std::min(text.find_first_not_of(characters), text.size());
  text.remove_prefix(count);
  return count > 0;
}

std::optional<double> take_number(std::string_view& text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = NAN;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), value).ptr - text.data());
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

/// Reads " NUMBER[/unit][,] METRIC" from the rest of a line.
std::optional<Row> parse_figure(std::string_view rest) {
  if (!skip_any(rest, " \t")) return std::nullopt;
  const std::optional<double> value = take_number(rest);
  std::string_view unit = rest;
  skip_any(unit, ", \t");
  if (unit.starts_with('/')) rest = unit.substr(std::min(unit.find_first_of(", \t"), unit.size()));
  // Without a space here, the number is one such as 10,450.84.
  skip_any(rest, ",");
  if (!value || !skip_any(rest, " \t")) return std::nullopt;
  skip_any(rest, ", \t");
  const std::string metric(rest.begin(),
                           std::ranges::find_if(rest, [](unsigned char c) { return c <= ' ' || c == ','; }));
  if (metric.empty() || parse_double(metric)) return std::nullopt;
  return Row{{"performance", fmt::format("{}", *value)}, {"metric", metric}};
}

/// Each rank may print the figure, and Transformers prints it twice, so only a real difference is refused.
void require_agreement(const Row& first, const Row& later) {
  constexpr double kLargestGap = 0.01;
  const double figure = parse_double(first.at("performance")).value();
  if (later.at("metric") != first.at("metric") ||
      std::abs(parse_double(later.at("performance")).value() - figure) <= kLargestGap * std::abs(figure))
    return;
  throw BadInput(fmt::format(
      "its log gives {} as both {} and {}; print one `performance:` line, or use `multiple_results`",
      first.at("metric"), first.at("performance"), later.at("performance")));
}

std::optional<Row> transformers_figure(std::string_view log) {
  constexpr std::string_view kKey = "train_samples_per_second";
  std::optional<Row> first;
  for (size_t position = 0; (position = find_text(log, kKey)) != kNowhere;) {
    log.remove_prefix(position + kKey.size());
    skip_any(log, "'\":= ");
    const std::optional<double> value = take_number(log);
    if (!value) continue;
    const Row found{{"performance", fmt::format("{}", *value)}, {"metric", "samples_per_second"}};
    if (!first) first = found;
    require_agreement(*first, found);
  }
  return first;
}

}  // namespace

std::string planted_fault(const Json& result) { return text_at(result, "/execution/injected_fault"); }

CsvTable result_table(const Json& result) {
  // A slice's speed is not the whole model's, so its name says so.
  Row common{{"model", text_at(result, "/workload/model/name")},
             {"training_precision", text_at(result, "/execution/precision")},
             {"n_gpus", text_at(result, "/execution/ranks")}};
  if (value_at(result, "/workload/model/slice") == true)
    common["model"] += fmt::format("_{}-layer-slice", text_at(result, "/workload/model/layers"));

  const Words pointers =
      text_at(result, "/kind") == "throughput"
          ? Words{"/throughput/tokens_per_sec_per_accelerator", "/throughput/samples_per_sec_per_accelerator",
                  "/throughput/model_tflops_per_accelerator", "/throughput/mfu", "/memory/peak_bytes"}
          : Words{"/final_loss", "/eval_loss"};
  const bool is_sound = text_at(result, "/status") == "complete" && planted_fault(result).empty();
  CsvTable table{{"model", "performance", "metric", "training_precision", "n_gpus"}};
  for (const std::string& pointer : pointers) {
    const Json value = value_at(result, pointer);
    const bool has_figure = is_sound && value.is_number() && std::isfinite(value.get<double>());
    if (!has_figure && !table.rows.empty()) continue;
    Row& row = table.rows.emplace_back(common);
    row["metric"] = pointer.substr(pointer.rfind('/') + 1);
    if (!has_figure) break;
    row["performance"] = value.dump();
  }
  return table;
}

std::string mad_performance_line(const Json& result) {
  const Row headline = result_table(result).rows.front();
  const std::string& figure = cell(headline, "performance");
  return figure.empty() ? "" : fmt::format("performance: {} {}\n", figure, cell(headline, "metric"));
}

std::string mad_results_csv(const Json& result) {
  const CsvTable table = result_table(result);
  return table.text();
}

Row read_performance(std::string_view log) {
  constexpr std::string_view kKey = "performance:";
  std::optional<Row> first;
  std::string_view malformed;
  size_t line_end = 0;
  for (size_t position = log.find(kKey); position != kNowhere; position = log.find(kKey, position + 1)) {
    if (position >= line_end) line_end = log.find_first_of("\r\n", position);
    const std::string_view line = log.substr(position, line_end - position);
    const std::optional<Row> found = parse_figure(line.substr(kKey.size()));
    if (!found) {
      malformed = line;
    } else if (!first) {
      first = found;
    } else {
      require_agreement(*first, *found);
    }
  }
  if (!first && malformed.empty()) first = transformers_figure(log);
  if (first) return *first;
  throw BadInput(fmt::format("its log has no line `performance: NUMBER METRIC`{}",
                             malformed.empty() ? "" : ", only " + in_quotes(malformed)));
}

CsvTable read_multiple_results(const std::filesystem::path& path) {
  CsvTable table = read_csv_table(path);
  if (table.rows.empty()) throw BadInput(path.string() + " has no rows");
  for (Row& row : table.rows) {
    const std::string& written = cell(row, "performance");
    const std::optional<double> value = number_in(row);
    if (!value && !written.empty()) {
      log_warning(fmt::format("{}: the performance of {}, {}, is not a plain finite number", path.string(),
                              in_quotes(cell(row, "model")), in_quotes(written)));
    }
    const bool is_marked_failed = lowercase(cell(row, "status")).starts_with("fail");
    row["performance"] = value && !is_marked_failed ? fmt::format("{}", *value) : "";
  }
  return table;
}

std::string_view find_error_line(std::string_view log, const LogScan& scan) {
  size_t earliest = kNowhere;
  for (const std::string& error : scan.errors) {
    for (size_t position = log.find(error); position < earliest;) {
      const std::string_view line = line_around(log, position);
      if (std::ranges::none_of(scan.benign, [&](const std::string& text) { return contains(line, text); }))
        earliest = position;
      position = log.find(error, std::max<size_t>(line.data() + line.size() - log.data(), position + 1));
    }
  }
  return earliest == kNowhere ? std::string_view() : line_around(log, earliest);
}

}  // namespace accelbench::suite
