// Which points compare with each other, and the best of them within a latency limit.
#pragma once

#include <set>

#include "analysis/serving/serving.hpp"

namespace accelbench::serving {

using Points = std::vector<const Point*>;

/// Two draws of random prompts differ a little in their mean lengths.
inline constexpr double kLengthTolerance = 0.05;
bool are_like_lengths(double first, double second, double tolerance = kLengthTolerance);

/// Such as "the output lengths, 128 and 1,024". Empty if they are of one workload, at whatever load and
/// precision. A fact that either lacks is no difference.
std::string workload_difference(const Point& first, const Point& second);
/// The facts of the workload that either lacks, such as "model".
std::vector<std::string> unknown_facts(const Point& first, const Point& second);
/// The points that have a speed, by workload, in the order of the file.
std::vector<Points> by_workload(const std::vector<Point>& points);

/// Without its folder or owner.
std::string model_name(const Point& point);
/// That name without the precision, which is a choice of each offer and which publishers put into it.
std::string model_key(const Point& point);
/// Such as "gpt-oss-120b, 1,024 tokens in and 128 out".
std::string workload_text(const Point& point);
/// Such as "32 requests at a time", or nothing.
std::string load_text(const Point& point);

/// The settings in which some of the points differ, and those of one as "flash_attn=true n_threads=8".
std::set<std::string> varied_settings(const Points& points);
std::string settings_text(const Point& point, const std::set<std::string>& keys);

/// A table's cells, with the header first.
using Grid = std::vector<std::vector<std::string>>;
/// Leaves out the columns that have only a header, and puts a dash in the other empty cells.
Grid without_empty_columns(Grid rows);

struct LatencyLimit {
  std::optional<double> ttft_ms, tpot_ms;
  Statistic statistic = Statistic::median;

  bool is_set() const { return ttft_ms || tpot_ms; }
  /// Whether the point has each latency that is limited.
  bool can_judge(const Point& point) const;
  bool is_met_by(const Point& point) const;
  /// Such as "a median of 500 ms to the first token and 50 ms a token".
  std::string text() const;
};

/// The most output for each device among those that meet the limit. Null if none does.
const Point* best_point(const Points& points, const LatencyLimit& limit = {});

}  // namespace accelbench::serving
