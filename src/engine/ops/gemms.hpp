// The three matrix products of a linear layer, from LibTorch and so from the vendor's own library, or from
// our CPU kernels.
#pragma once

#include <array>

#include "engine/ops/ops.hpp"
#include "kernels/cpu/cpu_kernels.hpp"

namespace accelbench {

/// How bf16 operands are multiplied. All ways sum in fp32.
enum class ProductMode {
  widened,      ///< as fp32 copies, for a CPU without bf16 instructions
  accumulated,  ///< a weight's gradient goes straight into its fp32 total
  added,        ///< it is rounded to bf16 first, and then added
  own,          ///< as `accumulated`, by our own CPU kernels, which then serve fp32 too
};
template <>
inline constexpr auto kNames<ProductMode> = std::array{"widened", "accumulated", "added", "own"};

/// Whether this device and LibTorch have ProductMode::accumulated. It tries, and checks the answer.
bool can_accumulate_products(at::Device device);

class Products {
 public:
  /// `cpu_kernels` may be null, but for ProductMode::own.
  explicit Products(ProductMode mode, const kernels::CpuKernelSet* cpu_kernels = nullptr)
      : mode_(mode), cpu_kernels_(cpu_kernels) {}

  void forward(const Linear& op);
  void backward(const LinearBackward& op);

 private:
  enum Buffer { kLeft, kRight, kResult };

  bool widens(const Tensor& operand) const {
    return mode_ == ProductMode::widened && operand.scalar_type() == at::kBFloat16;
  }
  /// A buffer that is kept between calls, so that a steady step allocates nothing.
  Tensor buffer_like(Buffer buffer, const Tensor& shape, at::ScalarType type);
  Tensor widen(Buffer buffer, const Tensor& operand);
  void multiply(const Tensor& out, const Tensor& a, const Tensor& b, const Tensor& bias, bool adds);
  void weight_gradient(Tensor total, const Tensor& a, const Tensor& b, bool adds);
  void store_rounded(const Tensor& total, const Tensor& a, const Tensor& b, bool adds);

  ProductMode mode_;
  const kernels::CpuKernelSet* cpu_kernels_;
  std::array<Tensor, 3> buffers_;
};

void add_bias_gradient(const LinearBackward& op);

}  // namespace accelbench
