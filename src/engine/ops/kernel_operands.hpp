// Tensors as the kernels take them. A kernel trusts its pointers, so each layout is checked here.
#pragma once

#include "engine/ops/operand.hpp"
#include "kernels/kernel_set.hpp"

namespace accelbench {

inline kernels::DType dtype_of(const Tensor& tensor) {
  TORCH_CHECK(tensor.scalar_type() == at::kFloat || tensor.scalar_type() == at::kBFloat16, "a kernel got ",
              tensor.scalar_type());
  return tensor.scalar_type() == at::kFloat ? kernels::DType::f32 : kernels::DType::bf16;
}

/// Null for an absent operand.
template <typename T = void>
T* dense(const Tensor& tensor) {
  if (!tensor.defined()) return nullptr;
  TORCH_CHECK(tensor.is_contiguous(), "a kernel got an operand with gaps");
  if constexpr (std::is_void_v<T>) {
    return tensor.data_ptr();
  } else {
    return tensor.data_ptr<T>();
  }
}

/// Of [tokens, dim] or [tokens, heads, dim].
inline kernels::RowShape row_shape(const Tensor& tensor) {
  return {tensor.size(0), tensor.dim() == 3 ? tensor.size(1) : 1, tensor.size(-1)};
}

inline kernels::Rows rows_of(const Tensor& tensor) {
  if (!tensor.defined()) return {nullptr, 0};
  const kernels::RowShape shape = row_shape(tensor);
  TORCH_CHECK(
      (shape.dim == 1 || tensor.stride(-1) == 1) && (shape.heads == 1 || tensor.stride(1) == shape.dim),
      "a kernel got rows with gaps");
  return {tensor.data_ptr(), tensor.stride(0)};
}

}  // namespace accelbench
