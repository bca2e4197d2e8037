// One call of each fused kernel on seeded operands. `probe` times them, and the checks hold them against the
// reference backend on the device that will run them.
#pragma once

#include "bench/device_checks.hpp"
#include "engine/ops/backend.hpp"
#include "engine/runtime.hpp"

namespace accelbench {

struct CaseShape {
  int64_t tokens;
  int64_t hidden_size;
  int64_t intermediate_size;
  int64_t vocab_size;
  int64_t heads;
  int64_t head_dim;
  at::ScalarType type;                     ///< of activations
  at::ScalarType state_type;               ///< of gradients and moments
  std::optional<at::ScalarType> fp8_type;  ///< without one, nothing is quantised
};

/// The job's own sizes and types, with this many tokens.
CaseShape case_shape(const Job& job, const Runtime& runtime, int64_t tokens);

/// Calls visit(name, op) for one case at a time. Cases of one name follow each other, and count as one.
void for_each_kernel_case(const CaseShape& shape, at::Device device,
                          const std::function<void(const std::string&, const Op&)>& visit);

/// The same operation on operands of its own, with the same values and strides.
Op copy_of(const Op& op);

std::vector<KernelVerdict> check_all_kernels(const Runtime& runtime);

/// A quick check at the job's own sizes. Throws RunFailed, pointing to --kernels reference.
void require_sound_kernels(const Runtime& runtime, const Job& job);

}  // namespace accelbench
