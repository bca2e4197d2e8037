// Where a router's choice rests on a near-tie, rounding may send a token to another expert. That is no fault,
// but it moves every later tensor of the step by far more than rounding does.
#pragma once

#include <set>

#include "result/result.hpp"

namespace accelbench {

/// As its fingerprint shows.
bool has_router(const recorded::Result& run);

class NearTies {
 public:
  NearTies(const recorded::Result& reference, const recorded::Result& candidate);

  /// Whether this tensor, as computed, may differ so much only because tokens went to other experts.
  bool may_explain(const recorded::TensorName& key, const Sketch& reference, const Sketch& candidate) const;
  /// The same in isolation, where only a Python router makes its own logits.
  bool may_explain_isolated(const recorded::TensorName& key, const Sketch& reference,
                            const Sketch& candidate) const;
  /// To follow a verdict's detail. Empty unless the picks are known to differ.
  std::string remark() const;

 private:
  std::set<int64_t> layers_;                   ///< those with experts
  std::set<recorded::TensorName> unaffected_;  ///< computed before any picks that differ
  std::optional<int64_t> first_differing_layer_;
  bool is_by_module_;
};

}  // namespace accelbench
