// From the DType in a kernel's arguments to the instance of its template, for every back end.
#pragma once

#include "kernels/element.hpp"
#include "kernels/kernel_set.hpp"

namespace accelbench::kernels {

/// Calls body.operator()<T>() with the element type of `dtype`.
template <typename Body>
void with_type(DType dtype, const Body& body) {
  if (dtype == DType::f32) {
    body.template operator()<float>();
  } else {
    body.template operator()<Bf16>();
  }
}

/// Calls body.operator()<T, flag>(), so that an option costs nothing where it is off.
template <typename Body>
void with_type_and_flag(DType dtype, bool flag, const Body& body) {
  with_type(dtype, [&]<typename T>() {
    if (flag) {
      body.template operator()<T, true>();
    } else {
      body.template operator()<T, false>();
    }
  });
}

/// Calls body.operator()<T, Grad>() with the element types of activations and of weight gradients.
template <typename Body>
void with_types(DType dtype, DType grad_dtype, const Body& body) {
  if (dtype == DType::f32) {
    body.template operator()<float, float>();
  } else if (grad_dtype == DType::f32) {
    body.template operator()<Bf16, float>();
  } else {
    body.template operator()<Bf16, Bf16>();
  }
}

}  // namespace accelbench::kernels
