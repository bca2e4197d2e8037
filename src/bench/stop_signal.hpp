// Ctrl-C and its like, turned into a request to stop after the current step.
#pragma once

namespace accelbench {

/// From now on SIGINT, SIGTERM and SIGHUP ask for a stop. Another, a second or more later, ends the process.
void catch_stop_signals();

/// The signal that asked for a stop, or 0.
int stop_signal();

}  // namespace accelbench
