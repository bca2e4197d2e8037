// A recorded job, and the result that it gives.
#pragma once

#include "bench/telemetry.hpp"
#include "job/hardware_table.hpp"
#include "record/job_process.hpp"
#include "record/job_steps.hpp"

namespace accelbench {

/// The weights of all the stages of a model.
struct RecordedWeights {
  int64_t parameters = 0;
  int64_t trained = 0;
  std::string digest;  ///< empty if the recorder could not read them
};

struct Recording {
  /// There is at least one rank.
  explicit Recording(Journals found);

  /// What rank 0's first step showed.
  const recorded::Settings& start() const { return journals.ranks.front().start; }
  int64_t ranks() const { return start().count("ranks").value_or(1); }
  /// DataParallel and a device map drive several from one process.
  int64_t accelerators() const { return ranks() * start().count("devices").value_or(1); }

  Journals journals;
  std::vector<JournalStep> steps;
  RecordedWeights weights;
  DeviceInfo device;
};

/// Its `workload`, `execution`, `environment` and `devices`.
void describe_job(const Recording& recording, recorded::Result& result);

/// Adds `throughput`, and `telemetry` of the same steps, if five clean steps follow the warm-up.
void measure_speed(const Recording& recording, int64_t warmup, const std::optional<Accelerator>& datasheet,
                   TelemetrySampler& sampler, recorded::Result& result, Warnings& warnings);

/// Its status, curves, audit and fingerprints.
void judge_recording(const Recording& recording, const JobEnding& ending, recorded::Result& result);

std::string recording_table(const recorded::Result& result);

}  // namespace accelbench
