// What runs operations, and what code that wraps a backend may ask of an operation without naming it.
#pragma once

#include <functional>
#include <utility>

#include "engine/ops/ops.hpp"

namespace accelbench {

class Backend {
 public:
  virtual ~Backend() = default;

  /// It neither waits for the device nor reads a value back from it.
  virtual void run(Op& op) = 0;
  /// Called with its number before each training step, and with none after it.
  virtual void set_step(std::optional<int64_t> /*step*/) {}

  /// Runs an operation, and returns it with whatever the backend has set in it.
  template <typename Operator>
  Operator call(Operator given) {
    Op op(std::move(given));
    run(op);
    return std::get<Operator>(std::move(op));
  }
};

/// For a wrapper that holds on to the tensors of an operation while it runs.
void keep_result_in_place(Op& op);

OpSite site_of(const Op& op);
bool begins_micro_batch(const Op& op);
std::string profile_name(const Op& op);
/// What computes it, whatever its site: "gemm", "rms_norm_backward" and so on.
std::string kernel_name(const Op& op);
/// Those that are present. They point into `op`.
Operands operands_of(Op& op);
double flops_of(const Op& op);
/// The least that it must read and write.
double bytes_of(Op& op);

/// The same operation on what `copy` makes of each operand, without the state that a backend has kept in it.
Op with_operands(Op op, const std::function<Tensor(const Tensor&)>& copy);

}  // namespace accelbench
