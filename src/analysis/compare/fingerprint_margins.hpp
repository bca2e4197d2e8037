// How far two healthy runs' sketches may differ. docs/margins.md sets these beside the measured gaps.
#pragma once

#include "result/result.hpp"

namespace accelbench {

/// As fractions of the reference's norm. Rounding to nearest moves a tensor but hardly changes its norm, so
/// the norm has the far tighter margin, and shows a bias that the distance would hide.
struct SketchGaps {
  double norm;
  double distance;
};

class FingerprintMargins {
 public:
  enum class Rounding { fp32, bf16, fp8 };

  FingerprintMargins(const recorded::Result& reference, const recorded::Result& candidate);

  SketchGaps as_computed(const recorded::TensorName& key) const;
  /// Whether rounding alone may move this tensor, as computed, by its own size.
  bool is_ill_conditioned(const recorded::TensorName& key) const;
  /// These allow for one operation's rounding, so they depend on neither the depth nor the weights.
  SketchGaps isolated(const recorded::TensorName& key) const;

 private:
  Rounding rounding_;
  bool has_trained_weights_;
  bool is_by_module_;
  int64_t layers_ = 1;
};

}  // namespace accelbench
