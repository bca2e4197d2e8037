// The backend of one job: its kernels, inside whichever of fp8, a fault, the audit, the profile and the
// fingerprints it asks for.
#pragma once

#include "engine/audit/auditor.hpp"
#include "engine/ops/isolator.hpp"
#include "engine/ops/library_backend.hpp"
#include "engine/runtime.hpp"
#include "engine/timing.hpp"

namespace accelbench {

/// Runs the blocks' linear layers as fp8 GEMMs, with one scale for each tensor. An operand that does not come
/// in fp8 is quantised on the spot.
std::unique_ptr<Backend> fp8_backend(Backend& inner, Fp8Types types);

/// Injects the job's fault, which is a kind of mistake that a port to a new device really makes.
std::unique_ptr<Backend> faulty_backend(Backend& inner, const Job& job, int64_t rank);

/// Times each operation of the job's profiled steps, and counts the least that it must compute and move.
class Profiler final : public Backend {
 public:
  Profiler(Backend& inner, const Execution& execution, at::Device device)
      : inner_(inner), execution_(execution), timeline_(device) {}

  void run(Op& op) override;
  void set_step(std::optional<int64_t> step) override;
  /// Waits for the device.
  std::vector<OperationSpan> read() const;

 private:
  Backend& inner_;
  const Execution& execution_;
  Timeline timeline_;  ///< after its first mark, two for each span
  std::vector<OperationSpan> spans_;
  std::optional<int64_t> first_step_;
  std::optional<int64_t> step_;  ///< while a profiled one is being queued
};

class BackendStack {
 public:
  /// All ranks call it, since they choose their attention together.
  BackendStack(const Job& job, const Runtime& runtime, int64_t rank, Ranks& ranks, Warnings& warnings,
               const SampleRange& samples = {});

  Backend& outermost() const { return *layers_.back(); }
  void set_step(std::optional<int64_t> step) const {
    for (const auto& layer : layers_) layer->set_step(step);
  }

  std::shared_ptr<AttentionRunner> attention;
  BatchRules rules;  ///< the layout of micro-batches that suits it
  ExpertGemms expert_gemms;
  const Profiler* profiler = nullptr;  ///< null without a profile
  Auditor* auditor = nullptr;          ///< null with --no-audit
  Sketcher* sketcher = nullptr;        ///< this and the next are null without a fingerprint
  Isolator* isolator = nullptr;

 private:
  template <typename Wrapper>
  Wrapper* add(std::unique_ptr<Wrapper> wrapper) {
    return static_cast<Wrapper*>(layers_.emplace_back(std::move(wrapper)).get());
  }

  std::vector<std::unique_ptr<Backend>> layers_;  ///< innermost first
};

}  // namespace accelbench
