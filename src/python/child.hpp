// Starting another program, which does not outlive this one.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

namespace accelbench {

struct ChildSetup {
  std::vector<std::string> argv;                 ///< the first is looked up in PATH
  std::map<std::string, std::string> variables;  ///< beside those that it inherits
  std::map<int, int> streams;                    ///< each of its descriptors, and ours that it becomes
  std::vector<int> ignored_signals;
};

/// It starts with no signal blocked. Throws BadInput if the program cannot be started.
pid_t start_child(const ChildSetup& setup);

/// Such as "exited with 3", for a status from waitpid.
std::string ending_text(int wait_status);

}  // namespace accelbench
