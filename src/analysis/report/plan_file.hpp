// An output of `plan`, as far as the page shows it.
#pragma once

#include "result/statistics.hpp"
#include "util/fields.hpp"

namespace accelbench::report {

struct PlannedSetup {
  std::string devices;  ///< such as "8 × H100"
  std::string layout;
  bool fits = false;
  bool trains_differently = false;  ///< it is offered in place of a job that does not fit
  bool needs_other_stack = false;
  std::optional<double> peak_bytes, available_bytes;
  /// Projected, and of all devices.
  std::optional<double> tokens_per_s;
  std::optional<Interval> interval;
  std::optional<double> mfu, waiting_share;
};

struct PlanFile {
  std::string name;
  std::string job;
  std::vector<PlannedSetup> setups;    ///< one, or a search's from the fastest down
  std::vector<std::string> too_small;  ///< devices on which a search found nothing
  std::vector<std::string> assumptions;
  std::vector<std::string> warnings;
};

/// Throws BadInput.
PlanFile read_plan(const Fields& plan, const std::string& name);

}  // namespace accelbench::report
