#include "analysis/logs/epochs.hpp"

#include <algorithm>
#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/logs/formats.hpp"
#include "util/text.hpp"

namespace accelbench {

void EpochNumbering::see(std::optional<double> epoch, int64_t step) {
  if (!epoch || !std::isfinite(*epoch)) return;
  has_fractions_ = has_fractions_ || *epoch != std::floor(*epoch);
  Steps& steps = epochs_.try_emplace(std::floor(*epoch), Steps{step, step}).first->second;
  steps.first = std::min(steps.first, step);
  if (step != steps.last)
    steps.next_to_last = std::max(steps.next_to_last, std::optional(std::min(steps.last, step)));
  steps.last = std::max(steps.last, step);
}

void EpochNumbering::settle(TrainingLog& log) {
  const Steps* earlier = nullptr;
  for (auto& [epoch, steps] : epochs_) {
    if (earlier != nullptr) {
      // Steps that run on may share the one at which an epoch ends.
      const bool starts_again = steps.first < earlier->last || steps.first == earlier->first;
      restarts_ = restarts_ || starts_again;
      steps.before = earlier->before + (starts_again ? earlier->last + (steps.first == 0 ? 1 : 0) : 0);
      if (!whole_step(static_cast<double>(steps.before)))
        throw BadInput(log.name + ": its epochs add up to more than 10^15 steps");
    }
    earlier = &steps;
  }
  if (!restarts_) return;
  double due = std::min(epochs_.begin()->first, 1.0);
  for (const auto& [epoch, steps] : epochs_) {
    if (epoch != due) {
      throw BadInput(
          fmt::format("{}: its steps start again with each epoch, and epoch {:g} is missing, so they cannot "
                      "be numbered; give the whole log, or a global step",
                      log.name, due));
    }
    due += 1;
    log.epoch_offsets.push_back(steps.before);
    if (epochs_.contains(due) && steps.next_to_last != steps.last - 1) log.are_epoch_offsets_guessed = true;
  }
  log.notes.emplace_back(
      "its steps start again with each epoch, and are numbered on from the last one logged");
}

int64_t EpochNumbering::step_in_run(std::optional<double> epoch, int64_t step) const {
  if (!restarts_ || !epoch) return step;
  const auto later = epochs_.upper_bound(*epoch);
  return later == epochs_.begin() ? step : step + std::prev(later)->second.before;
}

}  // namespace accelbench
