// The backend that holds each operation against float64 while an audit is on, and otherwise passes it on.
#pragma once

#include "accelbench/error.hpp"
#include "bench/trainer.hpp"
#include "engine/audit/reproducer.hpp"
#include "job/job.hpp"

namespace accelbench {

/// An operation that threw during an audit.
struct KernelFailure : RunFailed {
  KernelFailure(std::string name, const std::string& message) : RunFailed(message), kernel(std::move(name)) {}

  std::string kernel;
};

class Auditor final : public Backend {
 public:
  /// What one rank found.
  struct Findings {
    recorded::Audit audit;
    int64_t failed_call = 0;                      ///< counted alike on every rank
    std::optional<audit::Reproducer> reproducer;  ///< of the first failure, unless that is a collective's
    bool is_cut_short = false;
  };

  Auditor(Backend& inner, Kernels kernels) : inner_(inner), kernels_(kernels) {}

  void run(Op& op) override;

  Findings check(const std::function<void()>& rehearse, StopRequest is_stop_asked);
  /// Rehearses again, to fill in the inputs that the failed operation has overwritten. Other ranks pass null.
  void capture(const std::function<void()>& rehearse, Findings* findings);

  bool is_checking() const { return checking_ != nullptr; }
  /// Keeps the result's score, and the rest if it is the first to fail.
  void record(recorded::AuditFailure result);

 private:
  void run_checked(Op& op);
  void run_naming_failures(Op& op);

  Backend& inner_;
  Kernels kernels_;
  StopRequest is_stop_asked_;
  Findings* checking_ = nullptr;
  Findings* capturing_ = nullptr;
  int64_t calls_ = 0;
  int64_t micro_batches_ = 0;
};

}  // namespace accelbench
