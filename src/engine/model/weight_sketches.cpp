#include "engine/model/weight_sketches.hpp"

#include <algorithm>
#include <utility>

namespace accelbench {
namespace {

/// In the order of the fingerprint.
std::multimap<SketchKey, TensorSpec> sketched_matrices(const GroupLayout& layout) {
  std::multimap<SketchKey, TensorSpec> matrices;
  for (const TensorSpec& tensor : fused_tensors(layout)) {
    if (operation_by_role().contains(tensor.role))
      matrices.emplace(
          SketchKey{Direction::weight_gradient, {operation_by_role().at(tensor.role), layout.layer}}, tensor);
  }
  return matrices;
}

}  // namespace

std::vector<Patch> WeightSketches::patches(SketchKey key, const ParameterGroup& group, const Tensor& shard,
                                           const TensorSpec& matrix, int64_t stride) {
  const int64_t columns = matrix.elements() / matrix.shape[0];
  const auto sampled_before = [&](int64_t row) { return (row + stride - 1) / stride; };
  const int64_t earlier =
      std::exchange(rows_so_far_[key], rows_so_far_[key] + sampled_before(matrix.shape[0]));
  const std::vector<TensorSpec> tensors{matrix};
  const std::vector<Piece> held = pieces_of(tensors, group.first, shard.numel(), group.first);
  if (held.empty() || !contributes_) return {};

  // A shard may start and end within a row.
  std::vector<Patch> found;
  Tensor rest = held.front().in(shard);
  for (int64_t at = held.front().first; rest.numel() > 0;) {
    const int64_t row = at / columns;
    const int64_t width = std::min(columns - at % columns, rest.numel());
    const int64_t rows = width == columns ? rest.numel() / columns : 1;
    const Tensor sampled = rest.narrow(0, 0, rows * width)
                               .view({rows, width})
                               .slice(0, sampled_before(row) * stride - row, rows, stride);
    if (sampled.numel() > 0) found.push_back({earlier + sampled_before(row), at % columns, sampled});
    rest = rest.slice(0, rows * width);
    at += rows * width;
  }
  return found;
}

void WeightSketches::add_gradient(const ParameterGroup& group) {
  for (const auto& [key, matrix] : sketched_matrices(group.layout))
    sketcher_.add(key, patches(key, group, group.grad, matrix, 1));
}

void WeightSketches::add_update(const ParameterGroup& group, const Tensor& weights,
                                const std::function<void()>& update) {
  const SketchKey key{Direction::update, {Operation::adamw, group.layout.layer}};
  std::vector<Patch> watched;
  for (const auto& [gradient_key, matrix] : sketched_matrices(group.layout)) {
    const int64_t stride = (matrix.elements() + kSketchedAtOnce - 1) / kSketchedAtOnce;
    std::ranges::move(patches(key, group, weights, matrix, stride), std::back_inserter(watched));
  }
  std::vector<Patch> changes = watched;
  for (Patch& change : changes) change.values = change.values.to(at::kFloat, false, /*copy=*/true).neg_();
  update();
  for (size_t i = 0; i < changes.size(); ++i) changes[i].values.add_(watched[i].values);
  sketcher_.add(key, changes);
}

}  // namespace accelbench
