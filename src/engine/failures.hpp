// LibTorch's errors, turned into ours: one line, and no stack trace.
#pragma once

#include "bench/ranks/ranks.hpp"

namespace accelbench {

/// Call while handling an exception. Rethrows BadInput as it is, and anything else as RunFailed.
[[noreturn]] void rethrow_as_run_failure();

/// c10d's watchdog thread ends the process by throwing when NCCL fails behind the host's back. From this call
/// on, that ends all ranks with the cause and the usual exit code.
void report_uncaught_failures(const Ranks& ranks);

template <typename Work>
auto translating_failures(const Work& work) {
  try {
    return work();
  } catch (...) {
    rethrow_as_run_failure();
  }
}

}  // namespace accelbench
