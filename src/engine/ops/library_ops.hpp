// What the reference and the fused Ops share: the look-up, matrix products and attention.
#pragma once

#include <memory>
#include <utility>

#include "engine/ops/attention_runner.hpp"
#include "engine/ops/gemms.hpp"

namespace accelbench {

struct SharedOps {
  Products products;
  std::shared_ptr<AttentionRunner> attention;
};

class LibraryOps : public Ops {
 public:
  explicit LibraryOps(SharedOps shared) : shared_(std::move(shared)) {}

  void embedding(const Embedding& op) final;
  void linear(const Linear& op) final { shared_.products.forward(op); }
  void linear_backward(const LinearBackward& op) final { shared_.products.backward(op); }
  void attention(Attention& op) final { shared_.attention->forward(op); }
  void attention_backward(Attention& op, AttentionGradients& gradients) final {
    shared_.attention->backward(op, gradients);
  }

 private:
  SharedOps shared_;
};

/// Plain ATen operators on any device, computing in fp32 and rounding each result once.
std::unique_ptr<Ops> reference_ops(SharedOps shared);

/// Our kernels, on tensors of `device`, whose normalised rows have one of `norm_widths`.
std::unique_ptr<Ops> fused_ops(SharedOps shared, const kernels::KernelSet& kernels, at::Device device,
                               at::IntArrayRef norm_widths);

}  // namespace accelbench
