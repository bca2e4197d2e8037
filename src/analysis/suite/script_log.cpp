#include <re2/re2.h>

#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/suite/script_output.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
const std::string kNumber = R"(([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?))";

/// Each rank may print the figure, and Transformers prints it twice, so only a real difference is refused.
void keep_first(Row& first, double value, const std::string& metric) {
  constexpr double kLargestGap = 0.01;
  if (first.empty()) first = {{"performance", fmt::format("{}", value)}, {"metric", metric}};
  const double figure = number_in(first).value();
  if (metric != cell(first, "metric") || std::abs(value - figure) <= kLargestGap * std::abs(figure)) return;
  throw BadInput(fmt::format(
      "its log gives {} as both {} and {}; print one `performance:` line, or use `multiple_results`", metric,
      figure, value));
}

/// Whether the line starts with "performance: NUMBER[/unit][,] METRIC".
bool read_figure(re2::StringPiece line, Row& first) {
  static const RE2 kFigure(R"(performance:[ \t]+)" + kNumber + R"((?:[, \t]*/[^, \t]*)?)", RE2::Latin1);
  // Without a space before the metric, the number is one such as 10,450.84.
  static const RE2 kMetric(R"(,*[ \t][, \t]*([^\x00-\x20,]+))", RE2::Latin1);
  std::string number;
  std::string metric;
  if (!RE2::Consume(&line, kFigure, &number) || !RE2::Consume(&line, kMetric, &metric)) return false;
  if (!parse_double(number) || parse_double(metric)) return false;
  keep_first(first, *parse_double(number), metric);
  return true;
}

void read_transformers_figure(re2::StringPiece log, Row& first) {
  static const RE2 kRate(R"(train_samples_per_second['":= ]*)" + kNumber, RE2::Latin1);
  for (std::string number; RE2::FindAndConsume(&log, kRate, &number);) {
    if (const std::optional<double> value = parse_double(number))
      keep_first(first, *value, "samples_per_second");
  }
}

std::string_view line_around(std::string_view log, size_t position) {
  const size_t start = log.find_last_of("\r\n", position) + 1;
  return log.substr(start, log.find_first_of("\r\n", position) - start);
}

}  // namespace

Row read_performance(std::string_view log) {
  constexpr std::string_view kKey = "performance:";
  Row first;
  std::string_view malformed;
  size_t line_end = 0;
  for (size_t position = log.find(kKey); position != kNowhere; position = log.find(kKey, position + 1)) {
    if (position >= line_end) line_end = log.find_first_of("\r\n", position);
    const std::string_view line = log.substr(position, line_end - position);
    if (!read_figure(line, first)) malformed = line;
  }
  if (first.empty() && malformed.empty()) read_transformers_figure(log, first);
  if (!first.empty()) return first;
  throw BadInput(fmt::format("its log has no line `performance: NUMBER METRIC`{}",
                             malformed.empty() ? "" : ", only " + in_quotes(malformed)));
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
