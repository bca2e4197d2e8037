// The operations that route tokens to experts and back. kernels/kernel_set.hpp gives their formulas.
#pragma once

#include <string>

#include "engine/ops/operand.hpp"

namespace accelbench {

/// Picks each token's experts, and weighs them.
struct Route {
  OpSite site;
  Tensor logits;  ///< [tokens, experts]
  bool normalises;
  bool is_balanced;
  Tensor probabilities;  ///< fp32, as logits
  Tensor picks;          ///< int32 [tokens, top_k]
  Tensor weights;        ///< fp32, as picks

  static std::string name() { return "routing"; }
  Operands operands() {
    return {takes("logits", logits), writes("probabilities", probabilities),
            writes("picks", picks, Direction::forward, Operation::picks),
            writes("weights", weights, Direction::forward)};
  }
};

/// Gives each pick a row, in the order of the experts.
struct SortPicks {
  OpSite site;
  Tensor picks;
  Tensor weights;
  Tensor probabilities;
  Tensor is_real;  ///< int64 [tokens]
  Tensor rows;     ///< this and the next are as in ExpertRows
  Tensor ends;
  Tensor row_weights;  ///< fp32 [tokens * top_k]
  Tensor load;         ///< fp32 [2, experts]: the real tokens' picks, and the sums of their probabilities

  static std::string name() { return "routing"; }
  Operands operands() {
    return {reads("picks", picks),
            reads("weights", weights),
            reads("probabilities", probabilities),
            reads("is_real", is_real),
            writes("rows", rows),
            writes("ends", ends),
            writes("row_weights", row_weights),
            writes("load", load)};
  }
};

/// Copies each token to the rows of its picks.
struct Dispatch {
  OpSite site;
  Tensor x;
  Tensor rows;
  Tensor y;

  static std::string name() { return "dispatch"; }
  Operands operands() {
    return {takes("x", x), reads("rows", rows), by_pick(writes("y", y, site.direction), rows)};
  }
};

/// Sums the rows of each token's picks.
struct Combine {
  OpSite site;
  Tensor x;
  Tensor rows;
  Tensor y;
  bool accumulates = false;

  static std::string name() { return "combine"; }
  Operands operands() {
    return {by_pick(takes("x", x), rows), reads("rows", rows), stores("y", y, accumulates, site.direction)};
  }
};

struct RouteBackward {
  OpSite site;
  bool normalises;
  Tensor probabilities;
  Tensor picks;
  Tensor weights;
  Tensor rows;
  Tensor row_weight_grads;
  Tensor probability_grad;  ///< fp32 [experts], from the auxiliary loss
  Tensor is_real;
  Tensor d_logits;

  static std::string name() { return "routing backward"; }
  Operands operands() {
    return {reads("probabilities", probabilities),
            reads("picks", picks),
            reads("weights", weights),
            reads("rows", rows),
            by_pick(takes("row_weight_grads", row_weight_grads), rows),
            reads("probability_grad", probability_grad),
            reads("is_real", is_real),
            writes("d_logits", d_logits, Direction::backward)};
  }
};

}  // namespace accelbench
