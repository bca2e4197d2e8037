// This process's place among the ranks of a job, from its launcher's environment variables.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace accelbench {

struct Launch {
  std::string launcher;  ///< empty for a process that was started alone
  int64_t rank = 0;
  int64_t ranks = 1;
  int64_t local_rank = 0;
  int64_t local_ranks = 1;

  /// Where the ranks meet: at this address and port or, if it is empty, on this node under `job_id`.
  std::string address;
  uint16_t port = 0;
  std::string job_id;
  /// torchrun serves the meeting place itself.
  bool launcher_serves = false;
  /// Whether the job is over once this process's parent has gone.
  bool ends_with_parent = false;
};

using Environment = std::function<std::optional<std::string>(const std::string&)>;
std::optional<std::string> environment_variable(const std::string& name);

/// Throws BadInput, naming the variable, if one is missing or makes no sense.
Launch read_launch(const Environment& environment = environment_variable);

}  // namespace accelbench
