// What the cases of the routing kernels share. Their shapes are {tokens, top_k, experts or hidden size}.
#pragma once

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "tests/kernels/kernel_test.hpp"

namespace accelbench::kernels::testing {

using Indices = std::vector<int64_t>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline RoutingShape routing_of(const RowShape& shape) { return {shape.tokens, shape.dim, shape.heads}; }

/// 0 to count - 1, by ascending key(index) and then by index.
template <typename Key>
Indices ordered_by(int64_t count, const Key& key) {
  Indices order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t i) { return std::pair(key(i), i); });
  return order;
}

/// The places of the `top_k` largest, ascending.
inline Indices largest_of(const std::vector<double>& logits, int64_t top_k) {
  Indices picks = ordered_by(std::ssize(logits), [&](int64_t i) {
    return std::isnan(logits[i]) ? std::pair(0, 0.0) : std::pair(1, -logits[i]);
  });
  picks.resize(top_k);
  std::ranges::sort(picks);
  return picks;
}

inline std::vector<Bounded> softmax(const std::vector<double>& logits) {
  double peak = -kInfinity;
  for (const double logit : logits) peak = std::max(peak, logit);
  std::vector<Bounded> shares(logits.size());
  Sum sum;
  for (size_t i = 0; i < logits.size(); ++i) sum += shares[i] = exp(Bounded(logits[i]) - peak);
  for (Bounded& share : shares) share = share / sum.total();
  return shares;
}

inline std::vector<Bounded> weights_of(const std::vector<double>& logits, const Indices& picks,
                                       bool normalises) {
  std::vector<double> picked;
  for (const int64_t expert : picks) picked.push_back(logits[expert]);
  if (normalises) return softmax(picked);
  const std::vector<Bounded> probabilities = softmax(logits);
  std::vector<Bounded> weights;
  for (const int64_t expert : picks) weights.push_back(probabilities[expert]);
  return weights;
}

/// Every fifth token is padding.
inline Indices real_tokens(int64_t tokens) {
  Indices is_real(tokens);
  for (int64_t token = 0; token < tokens; ++token) is_real[token] = token % 5 == 1 ? 0 : 1;
  return is_real;
}

}  // namespace accelbench::kernels::testing
