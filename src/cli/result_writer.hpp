// Writes a run's result once, from whichever thread can. When a rank is lost, rank 0 may be deep in a step or
// stuck in a collective, and its launcher is about to kill it.
#pragma once

#include <functional>
#include <mutex>

#include "bench/ranks/ranks.hpp"
#include "bench/result.hpp"

namespace accelbench {

class ResultWriter {
 public:
  /// If the job fails and finish() does not follow at once, `write` gets what was noted, as a failed run.
  ResultWriter(const Ranks& ranks, TrainingRun start, std::function<void(const TrainingRun&)> write);
  ResultWriter(const ResultWriter&) = delete;
  ResultWriter& operator=(const ResultWriter&) = delete;
  ~ResultWriter() { ranks_.on_failure(nullptr); }

  void note_engine(EngineFacts facts);
  /// Takes time only for what is new.
  void note_progress(const RunRecord& record, const Warnings& warnings);

  /// If a failed run has already been written, `training` takes its status instead.
  void finish(TrainingRun& training);

 private:
  void write_as_failed(const std::string& reason);

  const Ranks& ranks_;
  std::function<void(const TrainingRun&)> write_;
  std::mutex mutex_;
  TrainingRun noted_;
  bool is_written_ = false;
};

}  // namespace accelbench
