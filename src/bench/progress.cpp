#include "bench/progress.hpp"

#include <algorithm>

#include "util/log.hpp"
#include "util/text.hpp"

namespace accelbench {

Progress::~Progress() {
  if (log_is_terminal()) show_status("");
}

void Progress::update(int64_t steps_done, double loss) {
  const double now_s = monotonic_seconds();
  if (++steps_seen_ == 1) first_step_ended_s_ = now_s;
  const bool on_terminal = log_is_terminal();
  const bool is_milestone =
      steps_seen_ == 1 || (duration_s_ == 0 && steps_done % std::max<int64_t>(total_steps_ / 10, 1) == 0);
  if (on_terminal ? now_s - last_shown_s_ < 0.1 : !is_milestone && now_s - last_shown_s_ < 60) return;
  last_shown_s_ = now_s;

  std::string line = fmt::format("step {}/{}  loss {}", steps_done, total_steps_, fixed(loss, 4));
  if (duration_s_ > 0) {
    line = fmt::format("step {}  loss {}  {} of {}", steps_done, fixed(loss, 4),
                       human_duration(now_s - first_step_ended_s_), human_duration(duration_s_));
  } else if (steps_done < total_steps_) {
    // The first step pays for set-up, so it sets the pace only until there is a second.
    const double pace_s = steps_seen_ == 1
                              ? now_s - started_s_
                              : (now_s - first_step_ended_s_) / static_cast<double>(steps_seen_ - 1);
    line += fmt::format("  {} left", human_duration(pace_s * static_cast<double>(total_steps_ - steps_done)));
  }
  if (on_terminal) {
    show_status(line);
  } else {
    log_info(line);
  }
}

}  // namespace accelbench
