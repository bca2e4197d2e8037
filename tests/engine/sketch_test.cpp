// Test vectors for the fingerprint, worked out from its definition without this program.
#include <ATen/ops/arange.h>
#include <ATen/ops/zeros.h>
#include <gmock/gmock.h>

#include "engine/model/weight_sketches.hpp"
#include "engine/ops/library_backend.hpp"
#include "util/digest.hpp"

namespace accelbench {
namespace {

TEST(Sketch, HasTheSpecifiedSigns) {
  EXPECT_EQ(hash_text("rows: layer 3, rope, forward"), 0x427bb4cbab31e3aeU);
  const auto backend = reference_backend();
  Sketcher sketcher(*backend, at::kCPU);
  const SketchKey key{Direction::forward, {Operation::rope, 3}};
  sketcher.add(key, {{0, 0, at::arange(1, 7, at::kFloat).view({2, 3})}});
  const Sketch sketch = sketcher.read(*alone()).at(key);
  EXPECT_DOUBLE_EQ(sketch.norm, std::sqrt(91));
  EXPECT_THAT(sketch.projections, testing::ElementsAre(3, -3, -11, 21, 3, 3));
}

TEST(Sketch, TakesEverySecondRowOfAnUpdateThatIsJustTooLarge) {
  const TensorSpec matrix{.role = Role::down, .shape = {4097, 1024}};
  const ParameterGroup group{
      .layout = {.tensors = {matrix}, .layer = 0}, .first = 0, .master = at::zeros({matrix.elements()})};
  const auto backend = reference_backend();
  Sketcher sketcher(*backend, at::kCPU);
  WeightSketches(sketcher, /*contributes=*/true).add_update(group, group.master, [&] {
    for (const auto& [row, change] : {std::pair(0, 1), {1, 10}, {2, 100}})
      view_of(matrix, group.master)[row][0].add_(change);
  });
  const Sketch sketch = sketcher.read(*alone()).at({Direction::update, {Operation::adamw, 0}});
  EXPECT_THAT(sketch.projections, testing::ElementsAre(-101, 99, 99, -101, 99, 99));
}

}  // namespace
}  // namespace accelbench
