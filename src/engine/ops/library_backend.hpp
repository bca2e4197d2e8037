// The two backends that compute, and the operations that they share because we have no fused kernel for them.
//
// Each backend has a compute() for every operation, or it does not compile. So an operation starts here, in
// ATen, and moves to the reference backend when it gets a kernel.
#pragma once

#include <ATen/ops/index_select.h>

#include "engine/ops/attention_runner.hpp"
#include "engine/ops/backend.hpp"

namespace accelbench {

struct Libraries {
  Gemms gemms;
  std::shared_ptr<AttentionRunner> attention = std::make_shared<AttentionRunner>();
};

class LibraryBackend : public Backend {
 public:
  explicit LibraryBackend(Libraries libraries) : libraries_(std::move(libraries)) {}

  static void compute(Embedding& op) { at::index_select_out(op.y, op.table, 0, op.ids); }
  static void compute(const Scale& op) { op.x.mul_(op.factor); }
  static void compute(const Fp8Gemm& op) { multiply_fp8(op); }
  void compute(Linear& op) { libraries_.gemms.forward(op); }
  void compute(LinearBackward& op) { libraries_.gemms.backward(op); }
  void compute(Attention& op) { libraries_.attention->forward(op); }
  void compute(AttentionBackward& op) {
    if (op.kept.empty()) libraries_.attention->forward(op);
    libraries_.attention->backward(op);
  }

 private:
  Libraries libraries_;
};

/// Plain ATen operators on any device. It computes in fp32, or in float64 on float64 operands, and rounds
/// each result once.
std::unique_ptr<Backend> reference_backend(Libraries libraries = {});

/// Our kernels, on tensors of `device`. `summed_widths` has the size of each RMSNorm, and the number of
/// experts.
std::unique_ptr<Backend> fused_backend(Libraries libraries, const kernels::KernelSet& kernels,
                                       at::Device device, at::IntArrayRef summed_widths);

}  // namespace accelbench
