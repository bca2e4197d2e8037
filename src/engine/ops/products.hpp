// The three matrix products of a linear layer, from LibTorch and so from the vendor's own library.
#pragma once

#include <array>

#include "engine/ops/ops.hpp"

namespace accelbench {

/// How bf16 operands are multiplied. All three ways sum in fp32.
enum class ProductMode {
  widened,      ///< as fp32 copies, for a CPU without bf16 instructions
  accumulated,  ///< a weight's gradient goes straight into its fp32 total
  added,        ///< it is rounded to bf16 first, and then added
};
template <>
inline constexpr auto kNames<ProductMode> = std::array{"widened", "accumulated", "added"};

/// Whether this device and LibTorch have ProductMode::accumulated. It tries, and checks the answer.
bool can_accumulate_products(at::Device device);

class Products {
 public:
  /// total[i] += addend[i] from bf16 to fp32, for a CPU: ATen would first make an fp32 copy there.
  using AddBf16 = void (*)(int64_t count, const void* addend, float* total);

  explicit Products(ProductMode mode, AddBf16 add_bf16 = nullptr) : mode_(mode), add_bf16_(add_bf16) {}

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
  void accumulate(Tensor total, const Tensor& a, const Tensor& b);

  ProductMode mode_;
  AddBf16 add_bf16_;
  std::array<Tensor, 3> buffers_;
};

void add_bias_gradient(const LinearBackward& op);

}  // namespace accelbench
