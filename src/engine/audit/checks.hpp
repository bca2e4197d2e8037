// What each operation's results should be. Nothing here shares code with a backend.
#pragma once

#include "engine/audit/expectation.hpp"
#include "engine/ops/backend.hpp"

namespace accelbench::audit {

struct Check {
  std::string tensor;  ///< the operand's name
  Direction direction;
  /// Call it once the operation has run.
  std::function<Score()> score;
};

using Checks = std::vector<Check>;

inline Checks operator+(Checks first, const Checks& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// out = a b scale + start. A bias is a `start` with one row.
struct Product {
  const char* tensor;
  Direction direction;
  Tensor out;
  Tensor a;
  Tensor b;
  Tensor start;
  double scale = 1;
  bool may_round_sums = false;  ///< as in Fp8Gemm
  int64_t first_element = 0;    ///< of `out` in its operand, of which it may be one expert's part
};

/// None unless it is a GEMM.
std::vector<Product> products_of(const Op& op);
Check check_product(const Product& product);

/// These keep a reference to `op`, since the backend may give it new tensors.
Checks check_attention(const Attention& op);
Checks check_attention(const AttentionBackward& op);

Checks check_routing(const Route& op);
Checks check_routing(const SortPicks& op);
Checks check_routing(const Dispatch& op);
Checks check_routing(const Combine& op);
Checks check_routing(const RouteBackward& op);

/// Of all of its results but those of its products.
Checks check_kernel(const Op& op);

}  // namespace accelbench::audit
