// The processes of one job, and what they tell each other between steps. A process that is alone is a job
// too.
#pragma once

#include <functional>
#include <memory>

#include "accelbench/error.hpp"
#include "bench/ranks/watchdog.hpp"
#include "util/json.hpp"

namespace accelbench {

/// An error that every rank throws at the same point, so that they can still talk afterwards.
template <typename Error>
struct Shared : Error {
  using Error::Error;
};
using SharedFailure = Shared<RunFailed>;
using SharedBadInput = Shared<BadInput>;

bool is_shared(const std::exception& error);

class Ranks {
 public:
  Ranks() = default;
  /// From here on the process must end through leave().
  Ranks(Launch launch, std::unique_ptr<SharedStore> store, double timeout_s);

  const Launch& launch() const { return launch_; }
  int64_t rank() const { return launch_.rank; }
  int64_t count() const { return launch_.ranks; }
  bool is_first() const { return launch_.rank == 0; }
  double timeout_s() const { return timeout_s_; }
  SharedStore& store() const { return *store_; }

  // Every rank makes these calls, in the same order. They throw RunFailed once the job has failed.

  /// From here on rank 0 learns at once of a rank that dies.
  void tie_lifelines();
  /// Each rank's value, in the order of the ranks.
  std::vector<Json> exchange(const Json& value);
  /// Runs `work`, which must not talk to other ranks. If it throws on any rank, all throw a Shared error.
  void together(const std::function<void()>& work);
  /// The same, where only rank 0 does the work. All get its value.
  Json on_first(const std::function<Json()>& work);

  /// While the returned guard lives, --timeout runs.
  [[nodiscard]] std::shared_ptr<void> waiting() const;
  void count_meeting() const;

  bool has_failed() const { return watchdog_ && watchdog_->failure(); }
  /// Whether the watchdog has logged this as the job's failure.
  bool has_logged(const std::string& reason) const { return watchdog_ && watchdog_->failure() == reason; }
  /// As Watchdog::on_failure. A process that is alone never calls it.
  void on_failure(Watchdog::FailureHandler handler) const;
  /// Tells the others of a failure that they cannot know of. Returns the job's first failure, naming its
  /// rank.
  std::string announce(const std::exception& failure) const;
  /// Throws RunFailed, naming the rank that is to blame for a broken connection.
  [[noreturn]] void lose_contact(const std::exception& symptom) const;

  /// Ends the process, after all ranks have come here: a launcher kills the rest when one exits with an
  /// error.
  [[noreturn]] void leave(int exit_code);

 private:
  void await(const std::vector<std::string>& keys) const;
  std::vector<std::string> keys_of_all(const std::string& prefix) const;

  Launch launch_;
  std::unique_ptr<SharedStore> store_;
  std::unique_ptr<Watchdog> watchdog_;
  double timeout_s_ = 0;
  int64_t round_ = 0;
};

}  // namespace accelbench
