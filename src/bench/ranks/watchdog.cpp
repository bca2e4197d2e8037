#include "bench/ranks/watchdog.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <utility>

#include "accelbench/error.hpp"
#include "bench/ranks/heartbeats.hpp"
#include "bench/stop_signal.hpp"
#include "util/clock.hpp"
#include "util/host.hpp"
#include "util/log.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

constexpr const char* kFailureKey = "failure";
/// A rank that posts none of this many heartbeats is silent.
constexpr int kBeatsOfSilence = 6;
constexpr int kBeatsBetweenLooks = 100;
/// After a failure: how long the main thread has before the handler stands in for it, and before the process
/// ends. Open MPI 5 kills the other ranks 0.5 s after a death.
constexpr double kHandlerSeconds = 0.1;
constexpr double kGraceSeconds = 3;

}  // namespace

Watchdog::Watchdog(const Launch& launch, std::unique_ptr<SharedStore> store, double timeout_s)
    : launch_(launch),
      store_(std::move(store)),
      timeout_s_(timeout_s),
      beat_interval_s_(std::max(0.1, 0.002 * static_cast<double>(launch.ranks))),
      last_contact_s_(monotonic_seconds()) {
  std::thread([this] { beat(); }).detach();
  std::thread([this] { keep_time(); }).detach();
}

void Watchdog::begin_wait() {
  if (waits_ == 0) waiting_since_s_ = monotonic_seconds();
  ++waits_;
}

Watchdog::Findings Watchdog::findings() const {
  const std::lock_guard lock(mutex_);
  return findings_;
}

std::optional<std::string> Watchdog::failure() const { return findings().failure; }

std::string Watchdog::announce(const std::string& cause) {
  {
    const std::lock_guard lock(mutex_);
    if (!findings_.own_cause)
      findings_.own_cause = fmt::format("rank {} on {}: {}", launch_.rank, host_name(), cause);
  }
  return await_failure();
}

std::string Watchdog::investigate(const std::string& symptom) {
  suspect_timeout();
  suspect(symptom);
  return await_failure();
}

void Watchdog::report_death(int64_t rank, const std::string& host) {
  if (expects_departures_) return;
  const std::string cause = fmt::format("lost rank {} on {}, which died", rank, host);
  std::unique_lock lock(mutex_);
  if (findings_.own_cause) return;
  findings_.own_cause = cause;
  lock.unlock();
  declare(cause);
}

void Watchdog::on_failure(FailureHandler handler) {
  const std::lock_guard lock(handler_mutex_);
  handler_ = std::move(handler);
}

void Watchdog::handle_failure(const std::string& failure) {
  const std::lock_guard lock(handler_mutex_);
  if (handler_) handler_(failure);
}

void Watchdog::suspect_timeout() {
  if (waits_ > 0 && monotonic_seconds() - waiting_since_s_ >= timeout_s_)
    suspect(fmt::format("no progress within --timeout, {:g} s", timeout_s_));
}

void Watchdog::suspect(const std::string& symptom) {
  const std::lock_guard lock(mutex_);
  if (!findings_.symptom) findings_.symptom = symptom;
}

void Watchdog::declare(const std::string& failure) {
  std::unique_lock lock(mutex_);
  if (findings_.failure) return;
  findings_.failure = failure;
  findings_.failed_at_s = monotonic_seconds();
  lock.unlock();
  if (expects_departures_) return;
  // On a thread of its own, since a write may block and the time must still be kept.
  std::thread([this, failure] {
    log_error(failure);
    sleep_seconds(kHandlerSeconds);
    handle_failure(failure);
  }).detach();
}

std::string Watchdog::await_failure() const {
  while (!failure()) sleep_seconds(0.005);
  return *failure();
}

std::string Watchdog::lost_store_message(const char* what) const {
  return findings().own_cause.value_or(
      fmt::format("lost {}, which {}", launch_.launcher_serves ? "torchrun" : "rank 0", what));
}

// NCCL may abort the process over a lost rank before the timeout, so that rank is named early.
void Watchdog::look_at_neighbour() {
  const int64_t neighbour = (launch_.rank + 1) % launch_.ranks;
  if (!store_->has_all({heartbeat_key(neighbour)})) return;
  const std::string beat = store_->get_all({heartbeat_key(neighbour)}).front();
  const bool was_silent = std::exchange(is_neighbour_silent_, std::exchange(neighbours_beat_, beat) == beat);
  if (is_neighbour_silent_ && !was_silent)
    log_error(fmt::format("rank {} on {} has fallen silent", neighbour, beat.substr(beat.rfind(' ') + 1)));
}

void Watchdog::beat() {
  const std::string host = host_name();
  std::vector<Heartbeat> when_suspected;
  int beats_since_suspected = 0;
  try {
    for (int64_t count = 1; !is_dismissed_; ++count, sleep_seconds(beat_interval_s_)) {
      store_->set(heartbeat_key(launch_.rank), fmt::format("{} {} {}", count, meetings_.load(), host));
      const Findings known = findings();
      if (store_->has_all({kFailureKey})) {
        declare(store_->get_all({kFailureKey}).front());
      } else if (known.own_cause) {
        declare(store_->set_if_absent(kFailureKey, *known.own_cause));
      } else if (known.symptom && beats_since_suspected++ == 0) {
        when_suspected = read_heartbeats(*store_, launch_.ranks);
      } else if (beats_since_suspected > kBeatsOfSilence) {
        declare(store_->set_if_absent(
            kFailureKey, diagnosis(when_suspected, read_heartbeats(*store_, launch_.ranks), *known.symptom)));
      }
      if (count % kBeatsBetweenLooks == 0) look_at_neighbour();
      last_contact_s_ = monotonic_seconds();
    }
  } catch (const std::exception&) {
    declare(lost_store_message("died"));
  }
}

void Watchdog::keep_time() {
  const pid_t parent = getppid();
  for (; !is_dismissed_; sleep_seconds(0.05)) {
    const Findings known = findings();
    const double now_s = monotonic_seconds();
    if (known.failure && now_s - known.failed_at_s > kGraceSeconds) std::_Exit(kExitRunFailed);
    suspect_timeout();
    const double patience_s = known.symptom || known.own_cause ? 20 * beat_interval_s_ : timeout_s_;
    if (now_s - last_contact_s_ > patience_s) declare(lost_store_message("was stopped or cannot be reached"));
    // The signal that asks for a checkpoint may also end a wrapper script.
    if (launch_.ends_with_parent && getppid() != parent && stop_signal() == 0)
      declare("lost the launcher, which died");
  }
}

}  // namespace accelbench
