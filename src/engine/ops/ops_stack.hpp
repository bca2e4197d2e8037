// The Ops of one job: its kernels, inside whichever of fp8, a fault, the profile and the fingerprint it asks
// for.
#pragma once

#include "engine/ops/fingerprint_ops.hpp"
#include "engine/ops/library_ops.hpp"
#include "engine/ops/profiling_ops.hpp"
#include "engine/runtime.hpp"

namespace accelbench {

/// Ours on a CPU, unless the job asks for LibTorch's. All ranks call it.
std::shared_ptr<AttentionRunner> choose_attention(const Job& job, const Runtime& runtime, Ranks& ranks,
                                                  Warnings& warnings);

class OpsStack {
 public:
  /// `attention` may be null if none is run.
  OpsStack(const Job& job, const Runtime& runtime, std::shared_ptr<AttentionRunner> attention,
           int64_t rank = 0);

  Ops& ops() const { return *layers_.back(); }
  Ops& unwatched() const { return *unwatched_; }
  const AttentionRunner& attention() const { return *attention_; }
  /// Null without a fingerprint.
  Sketcher* sketcher() const { return sketcher_.get(); }
  std::vector<OperationSpan> spans() const {
    return profiler_ != nullptr ? profiler_->read() : std::vector<OperationSpan>();
  }

 private:
  std::shared_ptr<AttentionRunner> attention_;
  std::vector<std::unique_ptr<Ops>> layers_;  ///< innermost first
  Ops* unwatched_;
  const ProfilingOps* profiler_ = nullptr;
  std::unique_ptr<Sketcher> sketcher_;
};

}  // namespace accelbench
