#include "kernels/cpu/isa_set.hpp"
#include "kernels/cpu/loops.hpp"
#include "kernels/logit_order.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {
namespace {

/// `out` may be `logits`.
template <typename T>
void softmax(const T* logits, int64_t count, float* out) {
  const auto logits_at = [=](int64_t i, int64_t n) {
    return lane_indices() < static_cast<int32_t>(n) ? load(logits + i, n) : splat(-kInfinity);
  };
  Vec largest = splat(-kInfinity);
  for_each_vector(count, [&](int64_t i, int64_t n) { largest = larger(logits_at(i, n), largest); });
  const float peak = max_lanes(largest);
  const auto sum = static_cast<float>(sum_in_blocks(count, [=](int64_t i, int64_t n) {
    const Vec powers = power_of_two((logits_at(i, n) - peak) * kLog2E);
    store(out + i, powers, n);
    return powers;
  }));
  for_each_vector(count, [=](int64_t i, int64_t n) { store(out + i, load(out + i, n) / sum, n); });
}

/// Replaces the first of the largest keys by kNoKey.
void take_largest(IndexVec* keys, int64_t vectors) {
  IndexVec best = keys[0];
  IndexVec places = lane_indices();
  for (int64_t v = 1; v < vectors; ++v) {
    places = keys[v] > best ? lane_indices() + static_cast<int32_t>(v * kLanes) : places;
    best = keys[v] > best ? keys[v] : best;
  }
  // Negated, so that the largest is the first.
  const int32_t place = -max_lanes(best == max_lanes(best) ? -places : IndexVec{} + kNoKey);
  IndexVec& holder = keys[place / kLanes];
  holder = lane_indices() == place % int32_t{kLanes} ? IndexVec{} + kNoKey : holder;
}

template <typename T>
void pick_largest(const T* logits, const RoutingShape& shape, int32_t* picks) {
  IndexVec keys[kMostExperts / kLanes];
  keys[0] = IndexVec{};
  for_each_vector(shape.experts, [&](int64_t i, int64_t n) {
    const IndexVec key = key_of_logit(same_bits<IndexVec>(load(logits + i, n)));
    keys[i / kLanes] = lane_indices() < static_cast<int32_t>(n) ? key : IndexVec{} + kNoKey;
  });
  for (int64_t j = 0; j < shape.top_k; ++j) take_largest(keys, divide_up(shape.experts, kLanes));
  for (int64_t expert = 0, j = 0; j < shape.top_k; ++expert) {
    picks[j] = static_cast<int32_t>(expert);
    j += keys[expert / kLanes][expert % kLanes] == kNoKey ? 1 : 0;
  }
}

void pick_in_turn(int64_t token, const RoutingShape& shape, int32_t* picks) {
  const int64_t first = token * shape.top_k % shape.experts;
  const int64_t wrapped = shape.top_k - least(shape.top_k, shape.experts - first);
  for (int64_t j = 0; j < shape.top_k; ++j)
    picks[j] = static_cast<int32_t>(j < wrapped ? j : first + j - wrapped);
}

template <typename T>
void route_token(const Route& args, int64_t token) {
  const auto [tokens, experts, top_k] = args.shape;
  const T* logits = static_cast<const T*>(args.logits) + token * experts;
  float* probabilities = args.probabilities + token * experts;
  int32_t* picks = args.picks + token * top_k;
  float* weights = args.weights + token * top_k;
  softmax(logits, experts, probabilities);
  if (args.is_balanced) {
    pick_in_turn(token, args.shape, picks);
  } else {
    pick_largest(logits, args.shape, picks);
  }
  for (int64_t j = 0; j < top_k; ++j)
    weights[j] = args.normalises ? to_float(logits[picks[j]]) : probabilities[picks[j]];
  if (args.normalises) softmax(weights, top_k, weights);
}

}  // namespace

void route(const Route& args, Launch /*launch*/) {
  with_type(args.dtype, [&]<typename T>() {
    for_each_row(args.shape.tokens, args.shape.experts * args.shape.top_k,
                 [&](int64_t token) { route_token<T>(args, token); });
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
