// One call of each fused kernel on seeded operands, for checking it and for timing it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/ops/ops.hpp"

namespace accelbench {

struct CaseShape {
  int64_t tokens;
  int64_t width;
  int64_t mlp_width;
  int64_t vocab;
  int64_t heads;
  int64_t head_dim;
  at::ScalarType type;        ///< of activations
  at::ScalarType state_type;  ///< of gradients and moments
  at::ScalarType fp8_type;
};

struct PreparedCall {
  std::function<void(Ops&)> run;
  std::vector<Tensor> outputs;
  double bytes;  ///< the least that the call must read and write
};

struct KernelCase {
  std::string name;
  /// Makes the same operands each time.
  std::function<PreparedCall()> prepare;
};

std::vector<KernelCase> kernel_cases(const CaseShape& shape, at::Device device);

}  // namespace accelbench
