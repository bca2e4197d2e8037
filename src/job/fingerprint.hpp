// A sketch of each tensor of the first step, small enough for a result file.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "util/names.hpp"

namespace accelbench {

/// In the order of the forward pass. Attention has three gradients, so it has three more names, and routing
/// has one for the experts that it picks.
enum class Operation {
  embedding,
  attention_norm,
  qkv,
  q_norm,
  k_norm,
  rope,
  attention_q,
  attention_k,
  attention_v,
  attention,
  attention_out,
  attention_out_norm,
  mlp_norm,
  router,
  routing,
  picks,
  dispatch,
  gate_up,
  swiglu,
  down,
  combine,
  mlp_out_norm,
  final_norm,
  head,
  loss,
  adamw
};
template <>
inline constexpr auto kNames<Operation> = std::array{
    "embedding",   "attention_norm", "qkv",         "q_norm",       "k_norm",        "rope",
    "attention.q", "attention.k",    "attention.v", "attention",    "attention_out", "attention_out_norm",
    "mlp_norm",    "router",         "routing",     "picks",        "dispatch",      "gate_up",
    "swiglu",      "down",           "combine",     "mlp_out_norm", "final_norm",    "head",
    "loss",        "adamw"};

/// In the order in which a mistake spreads.
enum class Direction { forward, backward, weight_gradient, update };
template <>
inline constexpr auto kNames<Direction> = std::array{"forward", "backward", "weight_gradient", "update"};

inline constexpr int64_t kNoLayer = -1;

/// Such as "layer 3, rope, forward".
std::string place_label(int64_t layer, const std::string& operation, Direction direction);

/// A place in the model.
struct Site {
  Operation operation;
  int64_t layer = kNoLayer;
};

/// Ordered so that a tensor comes after all that it was computed from.
struct SketchKey {
  Direction direction;
  Site site;

  bool operator<(const SketchKey& other) const;
  std::string label() const { return place_label(site.layer, name_of(site.operation), direction); }
};

/// Of a matrix X: its norm, and r^T X c for seeded vectors r and c of signs. The mean square of the
/// differences between two matrices' projections estimates the square of their distance.
struct Sketch {
  double norm = 0;
  std::vector<double> projections;
};

/// In each sketch of the fingerprint of the first step as it was computed, and of the isolated one.
inline constexpr int64_t kProjections = 6;
inline constexpr int64_t kIsolatedProjections = 16;

using Fingerprint = std::map<SketchKey, Sketch>;

}  // namespace accelbench
