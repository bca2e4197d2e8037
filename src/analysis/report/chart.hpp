// Line charts, laid out in percentages so that they fit any width while their text keeps its size.
// They become inline SVG. A chart library would draw with a script, which mail previews and document viewers
// block.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "result/statistics.hpp"
#include "util/json.hpp"

namespace accelbench::report {

/// The style sheet has this many colours.
inline constexpr size_t kMostLines = 6;

struct Point {
  double x;
  double y;  ///< one that is not finite leaves a hole in the line
  std::optional<Interval> range;
};

struct Line {
  std::string name;
  std::vector<Point> points;  ///< by ascending x
  bool is_guide = false;      ///< not a measurement: grey and dashed
};

/// A labelled place on an axis.
struct Mark {
  double at;
  std::string label;
};

struct Axis {
  std::string title;
  bool from_zero = false;
  std::function<std::string(double)> format;  ///< by default, a number shortened with k, M or B
  std::vector<Mark> ticks;                    ///< by default, round numbers
  std::optional<Mark> rule;                   ///< drawn across the chart
};

struct Chart {
  Axis x;
  Axis y;  ///< its title is the chart's
  std::vector<Line> lines;
  bool has_dots = false;
};

/// Null if there is no finite point.
Json chart_json(const Chart& chart);

/// A fraction of a width or height, as a percentage from 0 to 100 with no sign.
std::string place(double fraction);
/// 1250000 as "1.25M".
std::string shortened(double value, int digits = 4);

}  // namespace accelbench::report
