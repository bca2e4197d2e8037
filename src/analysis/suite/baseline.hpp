// Judging figures against an earlier perf.csv.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/suite/selection.hpp"
#include "analysis/suite/sheet.hpp"

namespace accelbench::suite {

/// Which way a metric improves, by its name. A metric that is `neither` regresses by moving either way.
enum class Better { higher, lower, neither };
Better better_way(const std::string& metric);

struct Judgement {
  enum class Gate { pass, regression, not_comparable };

  Gate gate = Gate::not_comparable;
  std::optional<double> baseline;
  std::optional<double> change;  ///< (figure - baseline) / |baseline|
  std::string note;
};

class Baseline {
 public:
  /// Throws BadInput, also if the file has no figure to judge by.
  Baseline(const std::filesystem::path& path, double max_regression);

  /// One for each of the run's rows that succeeded, against the newest like it.
  std::vector<std::optional<Judgement>> judge(const Case& run, const Sheet& measured) const;
  /// "MODEL (METRIC)" for each figure that the run gave in the baseline and has no row for now.
  Words lost_figures(const Case& run, const Sheet& measured) const;

 private:
  Sheet sheet_;
  double max_regression_;
};

}  // namespace accelbench::suite
