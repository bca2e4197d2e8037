// Ends this rank when any rank of its job fails, dies or hangs, and finds out which one it was.
//
// One thread posts a heartbeat and reads the job's first failure from the store. It can block there, so
// another keeps the time. Neither is ever joined: a process with a watchdog ends through Ranks::leave.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "bench/ranks/shared_store.hpp"
#include "core/launch.hpp"

namespace accelbench {

class Watchdog {
 public:
  Watchdog(const Launch& launch, std::unique_ptr<SharedStore> store, double timeout_s);

  /// Waits may nest. One that outlasts the timeout fails the job.
  void begin_wait();
  void end_wait() { --waits_; }
  /// Ranks meet in the same order, so the one that has come to the fewest meetings holds up the others.
  void count_meeting() { ++meetings_; }

  /// The job's first failure, once this rank knows of it. The process ends a few seconds later.
  std::optional<std::string> failure() const;
  /// These two make the job fail, and return failure(): for a cause in this rank, and for a broken
  /// connection. A wait that has outlasted the timeout is the better symptom, and takes the given one's
  /// place.
  std::string announce(const std::string& cause);
  std::string investigate(const std::string& symptom);

  /// From now on nothing counts as a failure.
  void dismiss() { is_dismissed_ = true; }
  double beat_interval_s() const { return beat_interval_s_; }

 private:
  void beat();
  void look_at_neighbour();
  void keep_time();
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
};

}  // namespace accelbench
