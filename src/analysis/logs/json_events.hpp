// Values that logs hold as JSON.
#pragma once

#include <functional>

#include "util/json.hpp"

namespace accelbench {

/// Tools that rewrite JSON turn a NaN into null, or into a string.
std::optional<double> logged_number(const Json& value);

/// The parts that matter of one ":::MLLOG {json}" line.
struct MllogEvent {
  std::string key;
  Json value;
  /// A training loss among the figures of `value`, where NVIDIA's stack puts it.
  std::optional<Json> tracked_loss;
  std::optional<double> samples;
  std::optional<double> step;
  std::string status;
};

/// Throws BadInput for a damaged line that holds a loss, unless the end of the file cut it short.
void for_each_mllog_event(std::string_view text, const std::string& name,
                          const std::function<void(const MllogEvent&)>& take);

}  // namespace accelbench
