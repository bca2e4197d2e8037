// The `audit` of a result or a checkpoint. docs/audit.md gives the method.
#pragma once

#include "result/fingerprint.hpp"

namespace accelbench::recorded {

enum class AuditVerdict { pass, fail };

/// A score is an error as a share of the most that a sound implementation could make, so over 1 fails.
struct KernelScore {
  std::string name;
  int64_t checks = 0;
  double worst_score = 0;
};

struct AuditFailure {
  std::optional<int64_t> layer;
  std::string operation;
  std::string module;  ///< of a Python model, whose `operation` is a PyTorch operator
  Direction direction = Direction::forward;
  std::string kernel;
  std::string tensor;
  std::vector<int64_t> index;  ///< of the worst element, or of the first in the worst projection
  double score = 0;
  int64_t step = 0;
  int64_t rank = 0;
  std::string reproducer;  ///< its folder, if one was saved

  TensorName place() const {
    return {direction, layer.value_or(kNoLayer), module.empty() ? operation : module};
  }
  /// Where it is, and by how much it is wrong.
  std::string text() const;
};

struct Audit {
  AuditVerdict verdict = AuditVerdict::pass;
  std::vector<int64_t> steps;  ///< an audit came before each of these
  double seconds = 0;
  double float64_seconds = 0;  ///< the part that the operations' checks took, on the slowest rank
  std::vector<KernelScore> kernels;
  std::optional<AuditFailure> first_failure;
  std::vector<double> step_times_s;  ///< of a timed run that failed, and so has no `throughput`

  bool has_failed() const { return verdict == AuditVerdict::fail; }
  /// Such as "the audit failed at layer 3, down, forward: ...", or how much passed.
  std::string text() const;
  void add(const KernelScore& score);
  /// Takes in a later audit.
  void add(const Audit& later);
};

/// Where a Python model first made a NaN or an infinity. In the backward pass it is the first module whose
/// weights' gradient has one.
struct FirstNan {
  int64_t step = 0;
  std::string module;
  Direction direction = Direction::forward;
  int64_t rank = 0;

  TensorName place() const { return {direction, layer_of_module(module), module}; }
  std::string text() const;
};

Json audit_json(Audit audit);
/// Throws BadInput.
Audit read_audit(const Fields& fields);

}  // namespace accelbench::recorded

namespace accelbench {

template <>
inline constexpr auto kNames<recorded::AuditVerdict> = std::array{"pass", "fail"};

}  // namespace accelbench
