// One line of "step: N ... loss: X".
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace accelbench {

struct StepLine {
  int64_t step = 0;
  std::optional<int64_t> planned_steps;
  std::optional<double> epoch;
  std::optional<double> loss;
  std::optional<double> grad_norm;
  std::optional<double> eval_loss;
  std::vector<std::pair<std::string_view, double>> scores;
  /// NeMo's counts from 0, and gives its last evaluation again until the next.
  bool is_nemo = false;
};

/// `at` is the place of "step:". Gives nothing for a line with no step, or with no loss or score.
std::optional<StepLine> parse_step_line(std::string_view line, size_t at);

}  // namespace accelbench
