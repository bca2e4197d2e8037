// float64 arithmetic that also tracks how far the same formula may stray in fp32. The kernel tests and the
// audit take every tolerance of our kernels from here, so no case has a number of its own to loosen.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/kernel_set.hpp"

namespace accelbench::kernels::bounds {

/// The cost of one fp32 operation. It is twice a correct rounding, since a kernel may regroup the formula.
inline constexpr double kOperationError = 0x1p-23;

/// A long sum is expected to go by blocks of at most this many terms.
inline constexpr double kLongestChain = 4096;

/// A kernel may flush what is smaller to zero.
inline constexpr double kNegligible = 0x1p-90;

/// A value, and a bound on its error.
struct Bounded {
  double value = 0;
  double error = 0;

  Bounded() = default;
  Bounded(double exact, double bound = 0) : value(exact), error(bound) {}
};

inline Bounded after_operation(double value, double inherited_error) {
  return {value, inherited_error + kOperationError * std::abs(value)};
}

inline Bounded operator-(Bounded a) { return {-a.value, a.error}; }
inline Bounded operator+(Bounded a, Bounded b) {
  return after_operation(a.value + b.value, a.error + b.error);
}
inline Bounded operator-(Bounded a, Bounded b) { return a + -b; }

inline Bounded operator*(Bounded a, Bounded b) {
  return after_operation(a.value * b.value,
                         a.error * (std::abs(b.value) + b.error) + b.error * std::abs(a.value));
}

inline Bounded operator/(Bounded a, Bounded b) {
  const double quotient = a.value / b.value;
  return after_operation(quotient, (a.error + b.error * std::abs(quotient)) / std::abs(b.value));
}

inline Bounded sqrt(Bounded a) {
  const double root = std::sqrt(a.value);
  return after_operation(root, root == 0 ? std::sqrt(a.error) : a.error / (2 * root));
}

/// Allows for scaling the argument to base 2, and for the two units that a GPU's exp2 may be off.
inline Bounded exp(Bounded a) {
  const double power = std::exp(a.value);
  if (power == 0) return 0.0;
  return after_operation(power, power * (a.error + kOperationError * (std::abs(a.value) + 2)));
}

inline Bounded log(Bounded a) { return after_operation(std::log(a.value), a.error / a.value); }

/// After one correct rounding to `dtype`.
inline Bounded stored_as(DType dtype, Bounded a) {
  const double half_unit = dtype == DType::f32 ? 0x1p-24 : 0x1p-8;
  return {a.value, a.error + half_unit * (std::abs(a.value) + a.error)};
}

/// A sum in any order. Its roundings add up as a random walk.
class Sum {
 public:
  void operator+=(Bounded term) {
    value_ += term.value;
    error_ += term.error;
    magnitude_ += std::abs(term.value);
    ++terms_;
  }

  void operator+=(const Sum& part) {
    value_ += part.value_;
    error_ += part.error_;
    magnitude_ += part.magnitude_;
    terms_ += part.terms_;
  }

  Bounded total() const {
    return {value_, error_ + kOperationError * magnitude_ * std::sqrt(std::min(terms_, kLongestChain))};
  }

 private:
  double value_ = 0;
  double error_ = 0;
  double magnitude_ = 0;
  double terms_ = 0;
};

}  // namespace accelbench::kernels::bounds
