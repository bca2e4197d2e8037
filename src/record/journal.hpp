// What the recorder in each process of a job wrote. python/accelbench_recorder/journal.py is the other side.
#pragma once

#include <filesystem>

#include "accelbench/hardware.hpp"
#include "result/result.hpp"

namespace accelbench {

/// One rank's part of an optimiser step.
struct JournalStep {
  std::optional<double> loss;          ///< only the last stage of a pipeline has one
  std::optional<double> squared_norm;  ///< the ranks' add up to the gradient's
  double samples = 0, tokens = 0, squared_lengths = 0;
  uint64_t digest = 0;  ///< of its rows, in the first steps
  int64_t micro_batches = 0, length = 0;
  bool has_tokens = false;
  bool is_clean = false;  ///< of evaluation, saving, compiling and probing
  double seconds = 0;
  double ended_s = 0;  ///< on the monotonic clock
  std::optional<double> learning_rate;
  std::optional<recorded::FirstNan> nan;
};

struct RankJournal {
  recorded::Settings start;  ///< what the first step showed
  std::vector<JournalStep> steps;
  Json update = Json::array();  ///< the sketch of the first change of the weights
  double peak_bytes = 0;
  bool has_ended = false;

  int64_t rank() const { return start.count("rank").value_or(0); }
  /// It is of rank 0's pipeline, and so describes its stage of the model.
  bool describes_model() const { return !start.at("model").is_null(); }
};

struct Journals {
  std::vector<RankJournal> ranks;     ///< in order, of those that took a step
  std::vector<std::string> failures;  ///< why the recording is not whole
  std::vector<std::string> unseen;

  /// The steps that every rank took.
  size_t steps() const;
};

/// Waits a little for processes that outlive the command, as Lightning's ranks do.
Journals read_journals(const std::filesystem::path& folder);

/// From the recorder's facts on a device.
DeviceInfo recorded_device(const Json& facts);

}  // namespace accelbench
