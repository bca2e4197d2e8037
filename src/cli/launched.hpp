// Running a command on each of the ranks that a launcher started.
#pragma once

#include "bench/ranks/ranks.hpp"
#include "cli/device_options.hpp"

namespace accelbench {

/// Returns `command`'s exit code for a process that is alone. With several ranks it ends the process with
/// that code, or with that of the error that `command` threw.
int run_on_ranks(const DeviceOptions& options, const std::function<int(Ranks&)>& command);

/// While it lives, what libraries print on stdout goes to stderr: NCCL and Gloo would spoil `--output -`.
class DivertedStdout {
 public:
  explicit DivertedStdout(bool is_needed);
  DivertedStdout(const DivertedStdout&) = delete;
  DivertedStdout& operator=(const DivertedStdout&) = delete;
  ~DivertedStdout();

 private:
  int stdout_;
};

}  // namespace accelbench
