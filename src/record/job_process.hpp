// Runs the user's command as if accelbench were not there: with its streams, and getting its signals.
#pragma once

#include <functional>

#include "python/child.hpp"

namespace accelbench {

struct JobEnding {
  int wait_status = 0;
  int stop_signal = 0;  ///< the first SIGINT, SIGTERM or SIGHUP that came meanwhile

  /// As a shell gives it.
  int exit_code() const;
};

/// Calls `meanwhile` ten times a second. The signals that it passes on stay blocked afterwards, so that a
/// late one cannot lose the result.
JobEnding run_job(const ChildSetup& job, const std::function<void()>& meanwhile);

}  // namespace accelbench
