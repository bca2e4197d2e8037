#include "bench/stop_signal.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>

#include "accelbench/error.hpp"

namespace accelbench {
namespace {

std::atomic<int> received = 0;
std::atomic<int64_t> received_at_ms = 0;

void on_signal(int number) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  // `timeout` and launchers signal both the process and its group, which is one request and not two.
  if (received == 0) {
    received_at_ms = now_ms;
    received = number;
  } else if (number == SIGINT && now_ms - received_at_ms >= 1000) {
    _exit(kExitSignalBase + number);
  }
}

}  // namespace

void catch_stop_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (number == SIGHUP && action.sa_handler == SIG_IGN) continue;  // under nohup
    action.sa_handler = on_signal;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

int stop_signal() { return received; }

}  // namespace accelbench
