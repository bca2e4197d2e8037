#include "cli/launched.hpp"

#include <unistd.h>

#include <cstdio>

#include "engine/engine.hpp"
#include "util/log.hpp"

namespace accelbench {

int run_on_ranks(const DeviceOptions& options, const std::function<int(Ranks&)>& command) {
  const Launch launch = read_launch();
  if (launch.ranks == 1) {
    options.require_valid();
    Ranks alone;
    return command(alone);
  }
  if (launch.rank > 0) log_errors_only();
  Ranks ranks(launch, open_store(launch, options.timeout_s), options.timeout_s);
  int exit_code = kExitRunFailed;
  try {
    ranks.tie_lifelines();
    ranks.together([&] {
      options.require_valid();
      if (options.device)
        options.refuse("device", "under a launcher, each rank takes the GPU of its local rank");
    });
    exit_code = command(ranks);
  } catch (const std::exception& error) {
    const bool is_bad_input = dynamic_cast<const BadInput*>(&error) != nullptr;
    // The watchdog logs what is announced. What all ranks found together, one of them says.
    const std::string reason = ranks.announce(error);
    if (ranks.is_first() && is_shared(error)) log_error(reason);
    if (is_bad_input) exit_code = kExitBadInput;
  }
  ranks.leave(exit_code);
}

DivertedStdout::DivertedStdout(bool is_needed) : stdout_(is_needed ? dup(STDOUT_FILENO) : -1) {
  if (stdout_ >= 0) dup2(STDERR_FILENO, STDOUT_FILENO);
}

DivertedStdout::~DivertedStdout() {
  if (stdout_ < 0) return;
  std::fflush(stdout);
  dup2(stdout_, STDOUT_FILENO);
  close(stdout_);
}

}  // namespace accelbench
