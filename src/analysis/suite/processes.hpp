// Running a benchmark's processes so that none of them, or of their descendants, outlives it.
#pragma once

#include "analysis/suite/secrets.hpp"
#include "util/descriptor.hpp"

namespace accelbench::suite {

/// Gives the signal that asked for a stop, or 0.
using StopSignal = int (*)();

struct Program {
  Strings argv;
  std::filesystem::path folder;
  std::vector<Variables> ranks;  ///< one process for each, with these added to its environment
  int64_t timeout_s = 0;         ///< 0 is no limit
  Secrets secrets;               ///< masked in its output
  Strings server;  ///< if any, it starts beside the ranks, must last as long as they do, and ends with them
  std::filesystem::path stdout_file;  ///< if given, it takes the ranks' stdout in place of the log
};

struct Ending {
  enum class Cause { finished, timed_out, stopped, server_ended };

  Cause cause = Cause::finished;
  int wait_status = 0;  ///< of the server, or the first rank that failed, as waitpid gives it
  int rank = 0;
  double seconds = 0;
};

/// All output goes to `log`, and to stderr too if `is_live`. If one rank fails, the others are ended.
Ending run_processes(const Program& program, const Descriptor& log, bool is_live, StopSignal stop);

/// The supervisor's side of that, in a process of its own with SIGTERM and SIGCHLD blocked. SIGTERM stops it.
Ending supervise(const Program& program, int output);

}  // namespace accelbench::suite
