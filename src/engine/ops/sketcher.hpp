// The fingerprint: it sketches each operation's results in the first step, and any other matrix that it is
// given. The parts of a matrix may lie on different ranks.
//
// Stored fingerprints depend on this definition, and tests/engine/sketch_test.cpp holds test vectors for it.
// Projection p of a matrix X is the float64 sum of sign("rows: ", i, p) * X[i][j] * sign("columns: ", j, p).
// sign(prefix, n, p) is -1 if kernels::seeded_weight(key, P * n + p, 1) is negative and otherwise 1, where
// P is the number of projections, and key is the 64-bit XXH3 of the prefix and the sketch's label, such as
// "rows: layer 3, rope, forward". row_places.hpp numbers the rows of an activation, and
// weight_sketches.hpp says which rows a weight has.
#pragma once

#include "engine/ops/row_places.hpp"
#include "engine/parallel/collectives.hpp"

namespace accelbench {

/// Bounds the temporaries of a sketch, and the part of a weight that is copied to see its update.
inline constexpr int64_t kSketchedAtOnce = int64_t{1} << 22;

/// How many rows are sketched or seeded at a time. On a CPU they stay in its cache.
inline int64_t rows_at_once(const Tensor& matrix) {
  return std::max<int64_t>(
      (matrix.is_cpu() ? int64_t{1} << 17 : kSketchedAtOnce) / (matrix.numel() / matrix.size(0)), 1);
}

/// An operand with a row for each pick counts as one with a row for each token, in which the token's picks
/// lie side by side. This gives the rows of a few tokens at a time.
using PickVisitor = std::function<void(int64_t first_place, const Tensor& rows, int64_t tokens)>;
void for_each_part_by_token(const Operand& operand, const RowRun& run, const PickVisitor& visit);

/// A rectangle within a matrix.
struct Patch {
  int64_t first_row;
  int64_t first_column;
  Tensor values;
};

class Sketcher final : public Backend {
 public:
  Sketcher(Backend& inner, at::Device device, RowPlaces places = {}, int64_t projections = kProjections)
      : inner_(inner), device_(device), places_(std::move(places)), projections_(projections) {}

  void run(Op& op) override;
  void set_step(std::optional<int64_t> step) override { is_watching_ = step == 0; }

  /// Every rank must name the same keys, if only with no patches.
  void add(SketchKey key, const std::vector<Patch>& patches);
  /// Of all ranks' patches. It waits for the device.
  Fingerprint read(Collectives& world) const;

 private:
  Tensor signs(const std::string& name, int64_t first, int64_t count);

  Backend& inner_;
  at::Device device_;
  RowPlaces places_;
  int64_t projections_;
  bool is_watching_ = false;
  std::map<SketchKey, Tensor> sums_;  ///< fp64: the sum of squares, then the projections
};

}  // namespace accelbench
