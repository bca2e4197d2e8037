#include "record/job_steps.hpp"

#include <algorithm>
#include <cmath>

#include "util/text.hpp"

namespace accelbench {
namespace {

/// A NaN goes forward through the stages of a pipeline, and then back.
std::optional<recorded::FirstNan> first_nan(const Journals& journals, size_t index) {
  std::optional<recorded::FirstNan> first;
  std::pair<Direction, int64_t> earliest;
  for (const RankJournal& journal : journals.ranks) {
    const std::optional<recorded::FirstNan>& nan = journal.steps[index].nan;
    if (!nan) continue;
    const int64_t stage = journal.start.count("stage").value_or(0);
    const std::pair place(nan->direction, nan->direction == Direction::forward ? stage : -stage);
    if (first && place >= earliest) continue;
    earliest = place;
    first = {static_cast<int64_t>(index), nan->module, nan->direction, journal.rank()};
  }
  return first;
}

JournalStep job_step(const Journals& journals, size_t index) {
  JournalStep sum{.is_clean = true};
  double losses = 0;
  for (const RankJournal& journal : journals.ranks) {
    const JournalStep& own = journal.steps[index];
    losses += own.loss ? 1 : 0;
    if (own.loss) sum.loss = sum.loss.value_or(0) + *own.loss;
    if (own.squared_norm) sum.squared_norm = sum.squared_norm.value_or(0) + *own.squared_norm;
    for (const auto count : {&JournalStep::samples, &JournalStep::tokens, &JournalStep::squared_lengths})
      sum.*count += own.*count;
    sum.digest += own.digest;
    sum.micro_batches = std::max(sum.micro_batches, own.micro_batches);
    sum.length = std::max(sum.length, own.length);
    sum.has_tokens |= own.has_tokens;
    sum.is_clean &= own.is_clean;
    sum.seconds += own.seconds / static_cast<double>(journals.ranks.size());
  }
  const RankJournal& first = journals.ranks.front();
  const int64_t copies = std::max<int64_t>(first.start.count("batch_copies").value_or(1), 1);
  for (const auto count : {&JournalStep::samples, &JournalStep::tokens, &JournalStep::squared_lengths})
    sum.*count /= static_cast<double>(copies);
  sum.digest /= copies;
  if (sum.loss) *sum.loss /= losses;
  sum.ended_s = first.steps[index].ended_s;
  sum.learning_rate = first.steps[index].learning_rate;
  // A NaN at a padded position may reach nothing.
  if (!std::isfinite(sum.loss.value_or(0) + sum.squared_norm.value_or(0)))
    sum.nan = first_nan(journals, index);
  return sum;
}

}  // namespace

std::string unknown_layout(const Journals& journals) {
  const int64_t ranks = journals.ranks.front().start.count("ranks").value_or(1);
  if (std::ssize(journals.ranks) != ranks)
    return fmt::format("only {} of {} ranks were recorded", journals.ranks.size(), ranks);
  std::map<int64_t, const RankJournal*> by_stage;
  for (const RankJournal& journal : journals.ranks) {
    const recorded::Settings& start = journal.start;
    if (const std::string library = start.text("foreign_sharding"); !library.empty())
      return library + " shards the model in its own way";
    const RankJournal& first = *by_stage.emplace(start.count("stage").value_or(0), &journal).first->second;
    if (start.at("replica") != first.start.at("replica"))
      return fmt::format("ranks {} and {} start with different weights", first.rank(), journal.rank());
  }
  return "";
}

std::vector<JournalStep> job_steps(const Journals& journals) {
  const bool adds_up = unknown_layout(journals).empty();
  std::vector<JournalStep> steps(journals.steps());
  for (size_t index = 0; index < steps.size(); ++index) {
    steps[index] = job_step(journals, index);
    if (!adds_up) steps[index].squared_norm.reset();
  }
  return steps;
}

}  // namespace accelbench
