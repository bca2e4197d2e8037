#include "engine/ops/isolator.hpp"

#include <ATen/ops/empty.h>

#include "util/digest.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// A norm's margin is less than one rounding, so every precision must get the very same weight.
void round_norm_weight(Op& op) {
  if (auto* norm = std::get_if<RmsNorm>(&op))
    norm->weight = norm->weight.to(at::kBFloat16).to(norm->weight.scalar_type());
}

}  // namespace

Isolator::Isolator(Backend& inner, at::Device device, const RowPlaces& places)
    : sketcher(inner, device, places, kIsolatedProjections), inner_(inner), places_(places) {
  sketcher.set_step(0);
}

void Isolator::seed(const Op& op, const Operand& operand) {
  const std::string name =
      fmt::format("{}: {}", operand.name,
                  SketchKey{Direction::forward, {site_of(op).operation, site_of(op).layer}}.label());
  const Tensor rows = by_token(*operand.tensor);
  const int64_t tokens = (operand.pick_rows.defined() ? operand.pick_rows : rows).size(0);
  const auto seeded = [&](int64_t place, int64_t count) {
    const int64_t columns = rows.numel() / tokens;
    std::vector<int64_t> sizes = rows.sizes().vec();
    sizes[0] = count * (rows.size(0) / tokens);
    return inner_.call(FillWeights{{}, at::empty(sizes, rows.options()), hash_text(name), place * columns, 1})
        .out;
  };
  rows.zero_();
  for (const RowRun& run : places_.next(fmt::format("{} {}", op.index(), name), site_of(op), tokens)) {
    if (operand.pick_rows.defined()) {
      for_each_part_by_token(operand, run, [&](int64_t place, const Tensor& own_rows, int64_t count) {
        rows.index_copy_(0, own_rows, seeded(place, count));
      });
      continue;
    }
    for (int64_t place = run.place;
         const Tensor& part : rows.narrow(0, run.first, run.count).split(rows_at_once(rows))) {
      part.copy_(seeded(place, part.size(0)));
      place += part.size(0);
    }
  }
}

void Isolator::run(Op& op) {
  if (!is_on_) return inner_.run(op);
  places_.follow(op);
  if (auto* rope = std::get_if<Rope>(&op)) rope->sources.clear();
  round_norm_weight(op);
  for (const Operand& operand : operands_of(op)) {
    const bool is_input = operand.is_activation || (operand.access == Access::update && operand.sketched);
    // An input that was kept in fp8 was made of the same seeded values.
    if (is_input && operand.tensor->element_size() > 1) seed(op, operand);
  }
  // The next operation has had its input seeded in the place of attention's output.
  if (auto* backward = std::get_if<AttentionBackward>(&op)) {
    Attention& forward = *backward;
    forward = inner_.call(std::move(forward));
  }
  sketcher.run(op);
}

}  // namespace accelbench
