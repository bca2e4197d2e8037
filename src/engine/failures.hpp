// LibTorch's errors, turned into ours: one line, and no stack trace.
#pragma once

namespace accelbench {

/// Call while handling an exception. Rethrows BadInput as it is, and anything else as RunFailed.
[[noreturn]] void rethrow_as_run_failure();

template <typename Work>
auto translating_failures(const Work& work) {
  try {
    return work();
  } catch (...) {
    rethrow_as_run_failure();
  }
}

}  // namespace accelbench
