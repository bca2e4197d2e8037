// The three GEMMs of a linear layer, from LibTorch and so from the vendor's own library, or from
// our CPU kernels.
#pragma once

#include <array>

#include "engine/ops/ops.hpp"
#include "kernels/cpu/cpu_kernels.hpp"

namespace accelbench {

/// How bf16 operands are multiplied. All ways sum in fp32.
enum class GemmMode {
  widened,      ///< as fp32 copies, for a CPU without bf16 instructions
  accumulated,  ///< a weight's gradient goes straight into its fp32 total
  added,        ///< it is rounded to bf16 first, and then added
  own,          ///< as `accumulated`, by our own CPU kernels, which then serve fp32 too
};
template <>
inline constexpr auto kNames<GemmMode> = std::array{"widened", "accumulated", "added", "own"};

/// The 8-bit types of activations and weights, and of gradients.
struct Fp8Types {
  at::ScalarType values = at::kFloat8_e4m3fn;
  at::ScalarType gradients = at::kFloat8_e5m2;
};
/// MI300's encodings.
inline constexpr Fp8Types kFnuzFp8{at::kFloat8_e4m3fnuz, at::kFloat8_e5m2fnuz};

/// The type that sums of these values are taken in: fp32, or float64 for float64.
inline at::ScalarType sum_type(const Tensor& x) {
  return x.scalar_type() == at::kDouble ? at::kDouble : at::kFloat;
}

/// Whether this device and LibTorch have GemmMode::accumulated. It tries, and checks the answer.
bool can_accumulate_gemms(at::Device device);

class Gemms {
 public:
  Gemms() = default;
  /// `cpu_kernels` may be null, except with GemmMode::own.
  explicit Gemms(GemmMode mode, const kernels::CpuKernelSet* cpu_kernels = nullptr)
      : mode_(mode), cpu_kernels_(cpu_kernels) {}

  void forward(Linear& op);
  void backward(LinearBackward& op);

 private:
  enum Buffer { kLeft, kRight, kResult };

  bool widens(const Tensor& operand) const {
    return mode_ == GemmMode::widened && operand.scalar_type() == at::kBFloat16;
  }
  /// A buffer that is kept between calls, so that a steady step allocates nothing.
  Tensor buffer_like(Buffer buffer, const Tensor& shape, at::ScalarType type);
  Tensor widen(Buffer buffer, const Tensor& operand);
  void multiply(const Tensor& out, const Tensor& a, const Tensor& b, const Tensor& bias, bool adds);
  void weight_gradient(Tensor total, const Tensor& a, const Tensor& b, bool adds);
  void store_rounded(const Tensor& total, const Tensor& a, const Tensor& b, bool adds);

  GemmMode mode_ = GemmMode::widened;
  const kernels::CpuKernelSet* cpu_kernels_ = nullptr;
  std::array<Tensor, 3> buffers_;
};

void add_bias_gradient(const LinearBackward& op);

void multiply_fp8(const Fp8Gemm& op);
/// Whether a weight's gradient goes straight into its total. Otherwise it is rounded to bf16, and then added.
bool can_accumulate_fp8_gemms(at::Device device);
/// Throws c10::Error unless a GPU could multiply `a` by `b`. The CPU's GEMM would accept anything.
void check_fp8_operands(const Tensor& a, const Tensor& b);

}  // namespace accelbench
