#include "bench/progress.hpp"

#include <algorithm>

#include "core/log.hpp"
#include "core/text.hpp"

namespace accelbench {

Progress::~Progress() {
  if (log_is_terminal()) show_status("");
}

void Progress::update(int64_t steps_done, double loss) {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  if (++steps_seen_ == 1) first_step_ended_ = now;
  const bool on_terminal = log_is_terminal();
  const bool is_milestone = steps_seen_ == 1 || steps_done % std::max<int64_t>(total_steps_ / 10, 1) == 0;
  if (on_terminal ? now - last_shown_ < 100ms : !is_milestone && now - last_shown_ < 60s) return;
  last_shown_ = now;

  std::string line = concat("step ", steps_done, "/", total_steps_, "  loss ", fixed(loss, 4));
  if (steps_done < total_steps_) {
    // The first step pays for set-up, so it sets the pace only until there is a second.
    const std::chrono::duration<double> pace =
        steps_seen_ == 1 ? now - started_ : (now - first_step_ended_) / (steps_seen_ - 1);
    line +=
        concat("  ", human_duration(pace.count() * static_cast<double>(total_steps_ - steps_done)), " left");
  }
  if (on_terminal) {
    show_status(line);
  } else {
    log_info(line);
  }
}

}  // namespace accelbench
