// Backends that change or watch the operations on their way to another. A job gets only those that it asks
// for.
#pragma once

#include <memory>

#include "engine/ops/gemms.hpp"
#include "engine/ops/sketcher.hpp"
#include "engine/timing.hpp"
#include "job/job.hpp"

namespace accelbench {

/// Runs the blocks' linear layers as fp8 GEMMs, with one scale for each tensor. An operand that does not come
/// in fp8 is quantised on the spot.
std::unique_ptr<Backend> fp8_backend(Backend& inner, Fp8Types types);

/// Plants the job's fault, which is a kind of mistake that a port to a new device really makes.
std::unique_ptr<Backend> faulty_backend(Backend& inner, const Job& job, int64_t rank);

/// Sketches each operation's results in the first step. Rows are numbered from `first_token`, this rank's
/// place in the global batch, so a sketch does not depend on how that batch was divided.
std::unique_ptr<Backend> fingerprint_backend(Backend& inner, Sketcher& sketcher, int64_t first_token);

/// Times each operation of some steps, and counts the least that it must compute and move.
class Profiler final : public Backend {
 public:
  /// It profiles the steps from `first` to before `until`.
  Profiler(Backend& inner, int64_t first, int64_t until, at::Device device)
      : inner_(inner), first_(first), until_(until), timeline_(device) {}

  void run(Op& op) override;
  void set_step(std::optional<int64_t> step) override;
  /// Waits for the device.
  std::vector<OperationSpan> read() const;

 private:
  Backend& inner_;
  int64_t first_;
  int64_t until_;
  Timeline timeline_;  ///< after its first mark, two for each span
  std::vector<OperationSpan> spans_;
  std::optional<int64_t> step_;  ///< while a profiled one is being queued
};

}  // namespace accelbench
