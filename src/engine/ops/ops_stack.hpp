// The Ops of one job: its kernels, inside whichever of fp8, a fault and the fingerprint it asks for.
#pragma once

#include "engine/ops/fingerprint_ops.hpp"
#include "engine/ops/library_ops.hpp"
#include "engine/runtime.hpp"

namespace accelbench {

class OpsStack {
 public:
  OpsStack(const Job& job, const Runtime& runtime, Warnings& warnings);

  Ops& ops() const { return *layers_.back(); }
  const AttentionRunner& attention() const { return *attention_; }
  Fingerprint fingerprint() const { return fingerprint_ != nullptr ? fingerprint_->read() : Fingerprint(); }

 private:
  std::shared_ptr<AttentionRunner> attention_;
  std::vector<std::unique_ptr<Ops>> layers_;  ///< innermost first
  const FingerprintOps* fingerprint_ = nullptr;
};

}  // namespace accelbench
