// Whether two sets of runs are equivalent within a margin, by two one-sided tests at each shared point.
#pragma once

#include "analysis/compare/curves.hpp"

namespace accelbench {

struct EquivalenceTest {
  double margin;
  double floor;    ///< as `loss_floor` gives it
  bool is_paired;  ///< whether run i of each side has the same seed
};

/// `quantity` is loss or eval_loss. Each side has at least two runs.
Check check_equivalence(const std::string& quantity, const Curves& curves, const EquivalenceTest& test,
                        Comparison& comparison);

}  // namespace accelbench
