// Ends this rank when any rank of its job fails, dies or hangs, and finds out which one it was.
//
// One thread posts a heartbeat and reads the job's first failure from the store. It can block there, so
// another keeps the time. Neither is ever joined: a process with a watchdog ends through Ranks::leave.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

#include "bench/ranks/shared_store.hpp"
#include "util/launch.hpp"

namespace accelbench {

class Watchdog {
 public:
  Watchdog(const Launch& launch, std::unique_ptr<SharedStore> store, double timeout_s);

  /// Waits may nest. One that outlasts the timeout fails the job.
  void begin_wait();
  void end_wait() { --waits_; }
  /// Ranks meet in the same order, so the one that has come to the fewest meetings holds up the others.
  void count_meeting() { ++meetings_; }

  /// The job's first failure, once this rank knows of it. It is logged at once, and the process ends a few
  /// seconds later.
  std::optional<std::string> failure() const;
  /// These two make the job fail, and return failure(): for a cause in this rank, and for a broken
  /// connection. A wait that has outlasted the timeout is the better symptom, and takes the given one's
  /// place.
  std::string announce(const std::string& cause);
  std::string investigate(const std::string& symptom);

  /// For a rank that is known to be dead.
  void report_death(int64_t rank, const std::string& host);

  /// Another thread calls it soon after a failure. Replacing it waits for a call that has begun.
  using FailureHandler = std::function<void(const std::string& failure)>;
  void on_failure(FailureHandler handler);

  /// The work is done and ranks are about to go, so a lost one is no news.
  void expect_departures() { expects_departures_ = true; }
  /// From now on nothing counts as a failure.
  void dismiss() { is_dismissed_ = true; }
  double beat_interval_s() const { return beat_interval_s_; }

 private:
  void beat();
  void look_at_neighbour();
  void keep_time();
  void handle_failure(const std::string& failure);
  void suspect_timeout();
  void suspect(const std::string& symptom);
  void declare(const std::string& failure);
  std::string await_failure() const;
  std::string lost_store_message(const char* what) const;

  Launch launch_;
  std::unique_ptr<SharedStore> store_;
  double timeout_s_;
  double beat_interval_s_;
  std::string neighbours_beat_;
  bool is_neighbour_silent_ = false;

  std::atomic<int64_t> meetings_ = 0;
  std::atomic<int> waits_ = 0;
  std::atomic<double> waiting_since_s_ = 0;
  std::atomic<double> last_contact_s_;
  std::atomic<bool> expects_departures_ = false;
  std::atomic<bool> is_dismissed_ = false;

  struct Findings {
    std::optional<std::string> own_cause;
    std::optional<std::string> symptom;
    std::optional<std::string> failure;
    double failed_at_s = 0;
  };
  Findings findings() const;

  mutable std::mutex mutex_;
  Findings findings_;
  std::mutex handler_mutex_;
  FailureHandler handler_;
};

}  // namespace accelbench
