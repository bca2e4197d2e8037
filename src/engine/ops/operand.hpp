// What an operation tells the code that wraps it: where it stands in the model, and which tensors it touches.
#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include "job/fingerprint.hpp"

namespace accelbench {

using at::Tensor;

/// Only `primary` operations are in the fingerprint.
enum class SiteKind {
  primary,
  recomputed,  ///< it makes an activation again for the backward pass
  adapter,     ///< it is part of a LoRA adapter
  gathering,   ///< it only moves rows
};

struct OpSite {
  Operation operation;
  int64_t layer = kNoLayer;
  SiteKind kind = SiteKind::primary;
  Direction direction = Direction::forward;  ///< only of the operations that serve several

  OpSite as(SiteKind other) const { return {operation, layer, other, direction}; }
  OpSite in(Direction other) const { return {operation, layer, kind, other}; }
};

/// Which rows of a mixture's activations belong to which token and expert. It is empty elsewhere.
struct ExpertRows {
  Tensor rows;                      ///< int32 [tokens, top_k]: the row of each pick
  Tensor ends;                      ///< int32 [experts]: the row after each expert's last
  std::vector<int64_t> host_ends;   ///< the same, if the experts are multiplied in a loop
  bool may_replace_result = false;  ///< by a tensor of the backend's own, which spares a copy

  explicit operator bool() const { return rows.defined(); }
};

enum class Access { read, write, update };

struct Operand {
  const char* name;
  Tensor* tensor;
  Access access;
  /// With a direction, the result is in the fingerprint. Its first dimension counts tokens, or its first two
  /// if it has four.
  std::optional<Direction> sketched;
  std::optional<Operation> sketched_as;  ///< in place of the site's operation
  bool is_activation = false;            ///< an input with a row for each token, as against a weight
  Tensor pick_rows;                      ///< ExpertRows::rows, if it has a row for each pick instead
};

using Operands = std::vector<Operand>;

inline Operand reads(const char* name, Tensor& tensor) { return {name, &tensor, Access::read}; }

/// For an activation or its gradient.
inline Operand takes(const char* name, Tensor& tensor) { return {name, &tensor, Access::read, {}, {}, true}; }

inline Operand writes(const char* name, Tensor& tensor, std::optional<Direction> sketched = {},
                      std::optional<Operation> sketched_as = {}) {
  return {name, &tensor, Access::write, sketched, sketched_as};
}

inline Operand updates(const char* name, Tensor& tensor, std::optional<Direction> sketched = {}) {
  return {name, &tensor, Access::update, sketched};
}

/// For a result that is added to the tensor if the operation `accumulates`.
inline Operand stores(const char* name, Tensor& tensor, bool accumulates,
                      std::optional<Direction> sketched = {}) {
  return {name, &tensor, accumulates ? Access::update : Access::write, sketched};
}

inline Operand by_pick(Operand operand, const Tensor& rows) {
  operand.pick_rows = rows;
  return operand;
}

/// A view with a row for each token.
inline Tensor by_token(const Tensor& tensor) { return tensor.flatten(0, tensor.dim() == 4 ? 1 : 0); }

inline double bytes_in(const Tensor& tensor) {
  return tensor.defined() ? static_cast<double>(tensor.nbytes()) : 0;
}

}  // namespace accelbench
