#include "engine/ops/sketcher.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

#include <cmath>

#include "util/digest.hpp"

namespace accelbench {

void for_each_part_by_token(const Operand& operand, const RowRun& run, const PickVisitor& visit) {
  const Tensor& picks = operand.pick_rows;
  int64_t place = run.place;
  const int64_t at_once = std::max<int64_t>(rows_at_once(*operand.tensor) / picks.size(1), 1);
  for (const Tensor& part : picks.narrow(0, run.first, run.count).split(at_once)) {
    // A faulty kernel's rows must not end the run before its result is written.
    visit(place, part.flatten().to(at::kLong).clamp_(0, picks.numel() - 1), part.size(0));
    place += part.size(0);
  }
}

Tensor Sketcher::signs(const std::string& name, int64_t first, int64_t count) {
  const Tensor values = at::empty({count, projections_}, at::device(device_).dtype(at::kFloat));
  inner_.call(FillWeights{{}, values, hash_text(name), first * projections_, 1});
  return values.ge(0).to(at::kDouble) * 2 - 1;
}

void Sketcher::add(SketchKey key, const std::vector<Patch>& patches) {
  Tensor& sums = sums_[key];
  if (!sums.defined()) sums = at::zeros({1 + projections_}, at::device(device_).dtype(at::kDouble));
  Tensor column_signs;
  std::pair<int64_t, int64_t> signed_columns;
  for (const Patch& patch : patches) {
    const std::pair columns(patch.first_column, patch.values.size(1));
    if (std::exchange(signed_columns, columns) != columns)
      column_signs = signs("columns: " + key.label(), columns.first, columns.second);
    int64_t row = patch.first_row;
    for (const Tensor& part : patch.values.split(rows_at_once(patch.values))) {
      const Tensor x = part.to(at::kDouble);
      sums[0].add_(x.square().sum());
      sums.slice(0, 1).add_((x.mm(column_signs) * signs("rows: " + key.label(), row, x.size(0))).sum(0));
      row += x.size(0);
    }
  }
}

void Sketcher::run(Op& op) {
  inner_.run(op);
  if (!is_watching_) return;
  places_.follow(op);
  const OpSite site = site_of(op);
  for (const Operand& operand : operands_of(op)) {
    if (!operand.sketched || site.kind != SiteKind::primary) continue;
    const SketchKey key{*operand.sketched, {operand.sketched_as.value_or(site.operation), site.layer}};
    const Tensor rows = by_token(*operand.tensor);
    const Tensor& picks = operand.pick_rows;
    std::vector<Patch> patches;
    for (const RowRun& run : places_.next(key.label(), site, (picks.defined() ? picks : rows).size(0))) {
      if (picks.defined()) {
        for_each_part_by_token(operand, run, [&](int64_t place, const Tensor& own_rows, int64_t tokens) {
          add(key, {{place, 0, rows.index_select(0, own_rows).view({tokens, -1})}});
        });
      } else {
        patches.push_back({run.place, 0, rows.narrow(0, run.first, run.count).reshape({run.count, -1})});
      }
    }
    add(key, patches);
  }
}

Fingerprint Sketcher::read(Collectives& world) const {
  if (sums_.empty()) return {};
  std::vector<Tensor> rows;
  rows.reserve(sums_.size());
  for (const auto& [key, sums] : sums_) rows.push_back(sums);
  const Tensor totals = at::stack(rows);
  world.all_reduce(totals)();
  const Tensor on_host = totals.cpu();
  const double* values = on_host.data_ptr<double>();
  Fingerprint fingerprint;
  for (const auto& [key, sums] : sums_) {
    Sketch& sketch = fingerprint[key];
    sketch.norm = std::sqrt(values[0]);
    sketch.projections.assign(values + 1, values + 1 + projections_);
    values += on_host.size(1);
  }
  return fingerprint;
}

}  // namespace accelbench
