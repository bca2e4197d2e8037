#include "engine/failures.hpp"

#include <c10/util/Exception.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "accelbench/error.hpp"
#include "util/clock.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// NCCL's cause follows the first line. An error that is passed on has the earlier one's stack trace within
/// it.
std::string collective_failure(std::string_view whole) {
  std::string message(trimmed(whole.substr(0, whole.find("\nException raised from"))));
  std::ranges::replace(message, '\n', ' ');
  return contains(message, "NCCL_DEBUG") ? message : message + " (NCCL_DEBUG=WARN shows more)";
}

}  // namespace

void rethrow_as_run_failure() {
  const char* remedy = "Add --recompute full, or lower --layers, --batch-size or --seq-len.";
  try {
    throw;
  } catch (const BadInput&) {
    throw;
  } catch (const RunFailed&) {
    throw;
  } catch (const c10::DistBackendError& error) {
    throw RunFailed(collective_failure(error.msg()));
  } catch (const c10::Error& error) {
    const std::string line = error.msg().substr(0, error.msg().find('\n'));
    if (dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr)
      throw RunFailed(fmt::format("{} {}", line, remedy));
    if (contains(line, "allocate memory")) throw RunFailed(fmt::format("out of memory. {}", remedy));
    throw RunFailed("LibTorch failed: " + line);
  } catch (const std::bad_alloc&) {
    throw RunFailed(fmt::format("out of memory. {}", remedy));
  } catch (const std::exception& error) {
    const std::string message = error.what();
    // From LibTorch 2.16, NCCL's errors are plain exceptions.
    throw RunFailed(contains(message, "NCCL") ? collective_failure(message)
                                              : message.substr(0, message.find('\n')));
  }
}

void report_uncaught_failures(const Ranks& ranks) {
  static const Ranks* job = nullptr;
  job = &ranks;
  std::set_terminate([] {
    if (!std::current_exception()) std::abort();
    try {
      rethrow_as_run_failure();
    } catch (const std::exception& failure) {
      job->announce(failure);
    }
    // The main thread now writes its result, or else our own watchdog ends the process.
    while (true) sleep_seconds(1);
  });
}

}  // namespace accelbench
