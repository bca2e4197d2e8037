#include "cli/result_writer.hpp"

#include <utility>

namespace accelbench {
namespace {

/// For a list that only grows, or is cut back by a restore.
template <typename Item>
void catch_up(std::vector<Item>& copy, const std::vector<Item>& original) {
  if (copy.size() > original.size()) copy.clear();
  copy.insert(copy.end(), original.begin() + std::ssize(copy), original.end());
}

}  // namespace

ResultWriter::ResultWriter(const Ranks& ranks, TrainingRun start,
                           std::function<void(const TrainingRun&)> write)
    : ranks_(ranks), write_(std::move(write)), noted_(std::move(start)) {
  ranks_.on_failure([this](const std::string& reason) { write_as_failed(reason); });
}

void ResultWriter::note_engine(EngineFacts facts) {
  const std::lock_guard lock(mutex_);
  noted_.engine = std::move(facts);
}

void ResultWriter::note_progress(const RunRecord& record, const Warnings& warnings) {
  const std::lock_guard lock(mutex_);
  RunRecord& noted = noted_.record;
  catch_up(noted.steps, record.steps);
  catch_up(noted.evaluations, record.evaluations);
  catch_up(noted.saves, record.saves);
  if (record.audit && (!noted.audit || noted.audit->steps != record.audit->steps)) noted.audit = record.audit;
  noted.resumed_from_step = record.resumed_from_step;
  noted.restore_seconds = record.restore_seconds;
  noted.parity_checks = record.parity_checks;
  noted.parity_failures = record.parity_failures;
  if (noted_.warnings.all().size() != warnings.all().size()) noted_.warnings = warnings;
}

void ResultWriter::finish(TrainingRun& training) {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(is_written_, true)) return write_(training);
  training.record.status = Status::failed;
  training.record.reason = noted_.record.reason;
}

void ResultWriter::write_as_failed(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(is_written_, true)) return;
  noted_.record.status = Status::failed;
  noted_.record.reason = reason;
  try {
    write_(noted_);
  } catch (const std::exception& failure) {
    log_error(failure.what());
  }
}

}  // namespace accelbench
