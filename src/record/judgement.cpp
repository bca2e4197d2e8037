// What a recorded job computed, and whether the recording can be relied on.
#include <algorithm>
#include <cmath>
#include <set>

#include "python/probes.hpp"
#include "record/recording.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

using recorded::Status;

void add_curves(const Recording& recording, recorded::Result& result) {
  for (const JournalStep& step : recording.steps) {
    const auto index = std::ssize(result.losses);
    result.losses.push_back(step.loss.value_or(NAN));
    if (step.squared_norm) result.grad_norms.push_back(std::sqrt(*step.squared_norm));
    if (result.first_nan) continue;
    result.first_nan = step.nan;
    if (!step.nan && !std::isfinite(step.loss.value_or(0))) result.first_nan = {index, "loss"};
  }
  if (result.grad_norms.size() != result.losses.size()) {
    const std::string reason = unknown_layout(recording.journals);
    result.unseen.push_back("the gradient norms, since " +
                            (reason.empty() ? "a step left no gradient" : reason));
    result.grad_norms.clear();
  }
  result.final_loss = result.losses.back();
  result.mean_loss = mean(result.losses);
}

/// Each stage of a pipeline has its own modules, whose names may repeat another's.
recorded::Fingerprint fingerprint_of(const Journals& journals, const char* key, int64_t projections) {
  Json sketches = Json::array();
  std::map<std::string, Json> stage_by_name;
  for (const RankJournal& journal : journals.ranks) {
    if (!journal.describes_model()) continue;
    const Json& stage = journal.start.at("stage");
    Json own = journal.start.at(key);
    if (projections == kProjections) own.insert(own.end(), journal.update.begin(), journal.update.end());
    for (Json& sketch : own) {
      const std::string name = sketch.at("name");
      if (stage_by_name.emplace(name, stage).first->second != stage)
        sketch["name"] = fmt::format("stage{}.{}", stage.dump(), name);
      sketches.push_back(std::move(sketch));
    }
  }
  return module_fingerprint(sketches, projections);
}

std::string why_not_whole(const Recording& recording) {
  const Journals& journals = recording.journals;
  if (std::ssize(journals.ranks) != recording.ranks()) return unknown_layout(journals);
  for (const RankJournal& journal : journals.ranks) {
    if (!journal.has_ended) return fmt::format("the recording of rank {} breaks off", journal.rank());
    if (journal.steps.size() != recording.steps.size()) return "the ranks took different numbers of steps";
  }
  const bool has_losses =
      std::ranges::all_of(recording.steps, [](const JournalStep& step) { return step.loss.has_value(); });
  return has_losses ? "" : "the recorder saw no loss: backward() was not called on a scalar";
}

std::pair<Status, std::string> status_of(const Recording& recording, const JobEnding& ending,
                                         const recorded::Result& result) {
  const size_t steps = recording.steps.size();
  if (result.first_nan) return {Status::diverged, result.first_nan->text()};
  if (!recording.journals.failures.empty()) return {Status::failed, recording.journals.failures.front()};
  if (ending.stop_signal != 0)
    return {Status::interrupted,
            fmt::format("stopped by signal {} after {} steps", ending.stop_signal, steps)};
  if (ending.wait_status != 0)
    return {Status::failed,
            fmt::format("the command {} after {} steps", ending_text(ending.wait_status), steps)};
  const std::string gap = why_not_whole(recording);
  return {gap.empty() ? Status::complete : Status::failed, gap};
}

}  // namespace

void judge_recording(const Recording& recording, const JobEnding& ending, recorded::Result& result) {
  const Journals& journals = recording.journals;
  result.unseen = journals.unseen;
  add_curves(recording, result);
  std::vector<Json> reports(journals.ranks.back().rank() + 1);
  for (const RankJournal& journal : journals.ranks) reports[journal.rank()] = journal.start.at("audit");
  result.audit = operator_audit(reports, 0, result.unseen);
  result.fingerprint = fingerprint_of(journals, "fingerprint", kProjections);
  result.isolated_fingerprint = fingerprint_of(journals, "isolated_fingerprint", kIsolatedProjections);
  std::tie(result.status, result.status_reason) = status_of(recording, ending, result);
}

}  // namespace accelbench
