#include "analysis/report/chart.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "util/text.hpp"

namespace accelbench::report {
namespace {

constexpr size_t kMostBuckets = 400;
constexpr size_t kMostDots = 60;

bool is_drawable(double value) { return std::abs(value) < 1e100; }

/// The span of the values along one axis, and its ticks.
class Scale {
 public:
  void include(double value) {
    if (!is_drawable(value)) return;
    low_ = std::min(low_, value);
    high_ = std::max(high_, value);
  }
  bool empty() const { return low_ > high_; }

  /// Call it once, after the values. `is_rounded` widens the span to end on ticks.
  void fit(const Axis& axis, bool is_rounded) {
    if (axis.from_zero) include(0);
    if (axis.rule) include(axis.rule->at);
    if (high_ - low_ <= 1e-9 * std::abs(high_) + 1e-100) high_ = low_ + std::max(1.0, std::abs(low_) / 10);
    ticks_ = axis.ticks;
    if (!ticks_.empty()) return;
    const double step = round_step();
    const double first = is_rounded ? std::floor(low_ / step) : std::ceil(low_ / step);
    const double last = is_rounded ? std::ceil(high_ / step) : std::floor(high_ / step);
    for (int i = 0; i <= last - first; ++i) {
      const double at = (first + i) * step;
      ticks_.push_back({at, axis.format ? axis.format(at) : shortened(at, 6)});
      include(at);
    }
  }

  /// Keeps dots off the ends of the axis.
  void pad() {
    const double margin = (high_ - low_) / 25;
    low_ -= margin;
    high_ += margin;
  }

  double share(double value) const { return (value - low_) / (high_ - low_); }
  const std::vector<Mark>& ticks() const { return ticks_; }

 private:
  /// 1, 2 or 5 times a power of ten, for about five ticks.
  double round_step() const {
    const double rough = (high_ - low_) / 5;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    const double times = rough / power;
    return power * (times <= 1 ? 1 : times <= 2 ? 2 : times <= 5 ? 5 : 10);
  }

  double low_ = HUGE_VAL;
  double high_ = -HUGE_VAL;
  std::vector<Mark> ticks_;
};

/// Keeps each bucket's lowest and highest point and its first hole, so that no spike is lost.
std::vector<Point> thinned(const std::vector<Point>& points) {
  if (points.size() <= 2 * kMostBuckets) return points;
  std::vector<Point> kept;
  const size_t width = (points.size() + kMostBuckets - 1) / kMostBuckets;
  for (size_t start = 0; start < points.size(); start += width) {
    const auto bucket = std::span(points).subspan(start, std::min(width, points.size() - start));
    const auto [lowest, highest] = std::ranges::minmax_element(bucket, {}, &Point::y);
    const auto hole = std::ranges::find_if_not(bucket, is_drawable, &Point::y);
    for (auto point = bucket.begin(); point != bucket.end(); ++point) {
      if (point == lowest || point == highest || point == hole) kept.push_back(*point);
    }
  }
  return kept;
}

Json line_json(const Line& line, size_t colour, bool has_dots, const Scale& across, const Scale& up) {
  const auto height = [&](double value) { return place(1 - up.share(value)); };
  const bool shows_dots = !line.is_guide && line.points.size() <= (has_dots ? kMostDots : 1);
  std::string path;
  Json dots = Json::array();
  bool is_pen_down = false;
  for (const Point& point : thinned(line.points)) {
    const bool continues = std::exchange(is_pen_down, is_drawable(point.y));
    if (!is_pen_down) continue;
    const std::string x = place(across.share(point.x));
    path += fmt::format("{}{} {}", continues ? "L" : "M", x, height(point.y));
    if (!shows_dots) continue;
    dots.push_back(
        {{"x", x},
         {"y", height(point.y)},
         {"range", point.range ? Json{{"low", height(point.range->low)}, {"high", height(point.range->high)}}
                               : Json()}});
  }
  return {{"name", line.name},
          {"colour", line.is_guide ? Json("guide") : Json(colour)},
          {"path", path},
          {"dots", std::move(dots)}};
}

Json axis_json(const Axis& axis, const Scale& scale, bool is_upright) {
  const auto mark_json = [&](const Mark& mark) {
    const double share = scale.share(mark.at);
    return Json{
        {"at", place(is_upright ? 1 - share : share)}, {"label", mark.label}, {"is_far", share > 0.6}};
  };
  Json ticks = Json::array();
  for (const Mark& tick : scale.ticks()) ticks.push_back(mark_json(tick));
  return {{"title", axis.title}, {"ticks", ticks}, {"rule", axis.rule ? mark_json(*axis.rule) : Json()}};
}

}  // namespace

std::string place(double fraction) { return fixed(fraction > 0 ? 100 * std::min(fraction, 1.0) : 0, 2); }

std::string shortened(double value, int digits) {
  for (const auto& [size, suffix] : {std::pair(1e12, "T"), {1e9, "B"}, {1e6, "M"}, {1e3, "k"}}) {
    if (std::abs(value) >= size && std::abs(value) < 1e15) return significant(value / size, digits) + suffix;
  }
  return significant(value, digits);
}

Json chart_json(const Chart& chart) {
  Scale across;
  Scale up;
  for (const Line& line : chart.lines) {
    for (const Point& point : line.points) {
      across.include(point.x);
      up.include(point.y);
      if (!point.range) continue;
      up.include(point.range->low);
      up.include(point.range->high);
    }
  }
  if (up.empty()) return {};
  across.fit(chart.x, false);
  if (chart.has_dots) across.pad();
  up.fit(chart.y, true);
  Json lines = Json::array();
  for (const Line& line : chart.lines)
    lines.push_back(line_json(line, lines.size() % kMostLines, chart.has_dots, across, up));
  return {{"across", axis_json(chart.x, across, false)},
          {"up", axis_json(chart.y, up, true)},
          {"lines", std::move(lines)}};
}

}  // namespace accelbench::report
