// The options of `throughput` and `convergence`: the job, how long it runs, what guards it and what it saves.
#pragma once

#include "bench/result.hpp"
#include "cli/job_options.hpp"

namespace accelbench {

struct TrainingOptions : JobOptions {
  explicit TrainingOptions(Benchmark kind) : TrainingOptions(kind, name_of(kind) + "_results.json") {}

  Benchmark benchmark;
  int64_t steps;
  int64_t warmup = 10;
  int64_t replicates = 3;
  std::optional<double> duration_s;
  std::string label;
  std::string tokeniser;
  bool assistant_only = false;
  bool no_audit = false;
  std::string reproducer;
  bool profile = false;
  std::string trace;
  int64_t eval_every = 0;
  int64_t eval_samples = 8;
  std::string eval_data;
  std::string save_model;
  std::string save_data;
  std::string mad_csv;
  std::string checkpoint_dir;
  int64_t checkpoint_every = 100;
  bool resume = false;
  int64_t parity_every = 0;

  bool is_timed() const { return benchmark == Benchmark::throughput; }
  bool is_profiled() const { return profile || !trace.empty(); }
  /// Throws BadInput for options that do not go together.
  RunPlan run_plan() const;
  /// `job`, with what follows from the command and the kind of device.
  JobRequest request(bool on_gpu) const;
  std::filesystem::path reproducer_folder() const;

 protected:
  TrainingOptions(Benchmark kind, std::string default_output);
  /// For a command that takes these options, so as to share a config file, and trains nothing.
  void hide_run_options();

 private:
  void add_engine_options();
  void add_audit_options();
  void check_engine() const;
};

}  // namespace accelbench
