// Output against the time that a user waits.
#include <cmath>
#include <ranges>

#include "analysis/report/serving_lines.hpp"
#include "analysis/report/wording.hpp"

namespace accelbench::report {
namespace {

using LatencyOf = serving::Latency serving::Point::*;

/// Queueing makes the wait for a first token grow by powers of ten.
void spread_by_decades(Chart& chart) {
  double low = HUGE_VAL;
  double high = 0;
  for (const Line& line : chart.lines) {
    for (const Point& point : line.points)
      std::tie(low, high) = std::pair(std::min(low, point.x), std::max(high, point.x));
  }
  if (low < 1e-3 || high > 1e9 || high < 30 * low) return;
  for (Line& line : chart.lines) {
    for (Point& point : line.points) point.x = std::log10(point.x);
  }
  for (auto power = static_cast<int>(std::floor(std::log10(low))); power <= std::log10(high); ++power) {
    for (const double at : {std::pow(10, power), 3 * std::pow(10, power)}) {
      if (at >= low && at <= high && (high < 1000 * low || at == std::pow(10, power)))
        chart.x.ticks.push_back({std::log10(at), shortened(at)});
    }
  }
  chart.x.from_zero = false;
  chart.x.title += ", log scale";
}

/// All its points are medians, or else all are means. It has no lines unless two points have the latency.
Chart latency_chart(const ServingWorkload& lines, LatencyOf latency, const std::string& what) {
  const auto count_of = [&](serving::Statistic statistic) {
    return std::ranges::count_if(
        lines | std::views::transform(&ServingLine::points) | std::views::join,
        [&](const serving::Point* point) { return (point->*latency).at(statistic).has_value(); });
  };
  const serving::Statistic statistic =
      std::ranges::max({serving::Statistic::median, serving::Statistic::mean}, {}, count_of);
  Chart chart{.x = {fmt::format("{} {}, in ms", name_of(statistic), what), true},
              .y = {"Output tokens/s per device, by " + what, true},
              .has_dots = true};
  if (count_of(statistic) < 2) return chart;
  for (const ServingLine& served : lines) {
    Line line{served.name};
    for (const serving::Point* point : served.points) {
      if (const std::optional<double> ms = (point->*latency).at(statistic))
        line.points.push_back({*ms, point->output_per_device(),
                               scaled(point->output_interval, 1 / static_cast<double>(point->devices))});
    }
    if (!line.points.empty() && chart.lines.size() < kMostLines) chart.lines.push_back(std::move(line));
  }
  spread_by_decades(chart);
  return chart;
}

}  // namespace

std::vector<Chart> latency_charts(const ServingWorkload& lines) {
  std::vector<Chart> charts{latency_chart(lines, &serving::Point::tpot_ms, "time per token"),
                            latency_chart(lines, &serving::Point::ttft_ms, "time to the first token")};
  if (charts[0].lines.empty())
    charts[0] = latency_chart(lines, &serving::Point::itl_ms, "time between tokens");
  std::erase_if(charts, [](const Chart& chart) { return chart.lines.empty(); });
  return charts;
}

}  // namespace accelbench::report
