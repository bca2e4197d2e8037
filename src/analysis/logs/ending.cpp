#include "analysis/logs/ending.hpp"

#include <utility>

#include "util/text.hpp"

namespace accelbench {

void note_early_end(TrainingLog& log, std::string how) {
  log.is_finished = false;
  log.early_end = std::move(how);
}

void LastStep::see(int64_t done, std::optional<int64_t> planned) {
  // The first step gets a line whatever the interval is: 1, 10, 20, ...
  if (done_ > 0 && done > done_) interval_ = done_ == 1 && done > 2 ? done : done - done_;
  done_ = done;
  if (planned) planned_ = planned;
}

void LastStep::note_ending(TrainingLog& log) const {
  // A total that the steps pass was that of something else, such as one epoch.
  if (!planned_ || done_ > *planned_) return;
  log.is_finished = true;
  if (done_ + interval_ <= *planned_)
    note_early_end(log, fmt::format("it ends at step {} of {}", done_, *planned_));
}

}  // namespace accelbench
