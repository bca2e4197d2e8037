// One run, as a result file holds it.
#pragma once

#include "result/audit.hpp"
#include "result/sections.hpp"

namespace accelbench::recorded {

/// What wrote the file. Another tool's log has only curves, so its Result is empty.
enum class Origin { accelbench, script, log };
enum class Benchmark { throughput, convergence };
enum class Status { complete, diverged, interrupted, failed };

/// A section that says how a run was set up. It stays JSON because its keys are an open set: one that this
/// version does not know must still count as a difference. A path has dots, as in "model.layers".
struct Settings {
  Json json = Json::object();

  /// Null if it is missing.
  const Json& at(std::string_view path) const;
  /// Empty unless it is a string.
  std::string text(std::string_view path) const;
  /// Nothing unless it is a number, or a whole number.
  std::optional<double> number(std::string_view path) const;
  std::optional<int64_t> count(std::string_view path) const;
  bool is_on(std::string_view path) const { return at(path) == true; }
};

struct Metric {
  std::string name;  ///< its key in the file
  std::string unit;
  double value;
  std::optional<Interval> interval;
  bool higher_is_better;
};

struct Result {
  Origin origin = Origin::accelbench;
  Benchmark kind = Benchmark::convergence;
  Status status = Status::complete;
  std::string status_reason;
  std::string accelerator;
  std::string label;
  std::string started_at;
  std::string command;
  Settings workload, execution, environment;
  std::vector<DeviceIdentity> devices;
  std::vector<std::string> warnings;
  std::optional<Audit> audit;
  std::optional<FirstNan> first_nan;
  std::vector<std::string> unseen;  ///< what the recorder could not see or check
  Memory memory;
  std::optional<Throughput> throughput;
  std::optional<BurnIn> burn_in;
  std::optional<Telemetry> telemetry;
  std::optional<Profile> profile;
  std::optional<Checkpoints> checkpoints;
  std::optional<Parity> parity;
  std::vector<ExpertLoad> expert_load;
  /// A loss or a norm that was not finite is NaN.
  std::optional<double> final_loss, mean_loss, eval_loss;
  std::optional<HeldOut> held_out;
  std::vector<double> losses, grad_norms;
  Fingerprint fingerprint, isolated_fingerprint;

  /// Seconds since 1970.
  std::optional<int64_t> started_s() const;
  int64_t ranks() const { return execution.count("ranks").value_or(1); }
  std::string precision() const { return execution.text("precision"); }
  /// Whether `record` made it, and whether any Python model did, whose fingerprint goes by module.
  bool is_recording() const { return execution.text("engine") == "recorded"; }
  bool is_of_python() const { return is_recording() || execution.text("engine") == "transformers"; }
  bool failed_audit() const { return audit && audit->has_failed(); }
  /// The name given to --inject-fault, or nothing.
  std::string injected_fault() const;
  /// The status with its reason, such as "status is 'failed' (out of memory)".
  std::string status_text() const;
  /// Why no speed can be taken from it, to follow "FILE: ". Empty if one can.
  std::string speed_refusal() const;
  /// The headline metric, then the others. A run that is incomplete or wrong has only a NaN.
  std::vector<Metric> metrics() const;
};

}  // namespace accelbench::recorded

namespace accelbench {

template <>
inline constexpr auto kNames<recorded::Benchmark> = std::array{"throughput", "convergence"};
template <>
inline constexpr auto kNames<recorded::Status> = std::array{"complete", "diverged", "interrupted", "failed"};

}  // namespace accelbench
