// The files that a training run leaves: its result, and the weights and tokens if they were asked for.
#pragma once

#include "bench/result.hpp"
#include "cli/outputs.hpp"

namespace accelbench {

class TrainingOutputs {
 public:
  /// Checks that all of them can be written, and moves earlier ones aside.
  TrainingOutputs(const Arguments& arguments, const Result& result, const SampleRange& samples);

  /// Saves what a run that has ended made. A failure is logged and recorded in `result`, not thrown.
  void save_training(Trainer& trainer, const SampleRange& samples, Result& result) const;
  void report(const Result& result) const;

 private:
  void expect_model(const Job& job);

  Outputs outputs_;
  std::filesystem::path model_folder_;
  std::filesystem::path data_file_;
};

std::string default_result_path(Benchmark benchmark);

}  // namespace accelbench
