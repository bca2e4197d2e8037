// Ctrl-C and its like, turned into a request to stop after the current step.
#pragma once

namespace accelbench {

/// From now on SIGINT, SIGTERM and SIGHUP ask for a stop. A later Ctrl-C ends the process, but a later
/// SIGTERM does not: a scheduler and a launcher may each send one while a checkpoint is saved.
void catch_stop_signals();

/// The signal that asked for a stop, or 0.
int stop_signal();

}  // namespace accelbench
