// The backend of one job: its kernels, inside whichever of fp8, a fault, the profile and the fingerprint it
// asks for.
#pragma once

#include "engine/ops/library_backend.hpp"
#include "engine/ops/wrappers.hpp"
#include "engine/runtime.hpp"

namespace accelbench {

class BackendStack {
 public:
  /// All ranks call it, since they choose their attention together.
  BackendStack(const Job& job, const Runtime& runtime, int64_t rank, Ranks& ranks, Warnings& warnings);

  Backend& outermost() const { return *layers_.back(); }
  void set_step(std::optional<int64_t> step) const {
    for (const auto& layer : layers_) layer->set_step(step);
  }

  std::shared_ptr<AttentionRunner> attention;
  const Profiler* profiler = nullptr;  ///< null without a profile
  std::optional<Sketcher> sketcher;    ///< empty without a fingerprint

 private:
  std::vector<std::unique_ptr<Backend>> layers_;  ///< innermost first
};

}  // namespace accelbench
