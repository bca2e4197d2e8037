// Judging a script, of which a single figure is all that is known.
#pragma once

#include <string>

#include "analysis/suite/baseline.hpp"

namespace accelbench::suite {

/// Which way a metric improves, by its name. A metric that is `neither` regresses by moving either way.
enum class Better { higher, lower, neither };
Better better_way(const std::string& metric);

/// Gives the gate and the note.
Judgement judge_figure(const Case& run, const Row& earlier, const Row& row, double max_regression);

}  // namespace accelbench::suite
