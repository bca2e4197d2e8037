#include "engine/checks/kernel_cases.hpp"

#include <ATen/Context.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>

#include <cmath>

#include "kernels/kernel_set.hpp"

namespace accelbench {
namespace {

double bytes_in(std::initializer_list<Tensor> tensors) {
  double bytes = 0;
  for (const Tensor& tensor : tensors) bytes += tensor.defined() ? static_cast<double>(tensor.nbytes()) : 0;
  return bytes;
}

class CaseMaker {
 public:
  CaseMaker(const CaseShape& shape, at::Device device) : shape_(shape), device_(device) {
    at::manual_seed(1);
  }

  PreparedCall norm() const {
    const Norm op{{},
                  rows(shape_.width),
                  rows(shape_.width),
                  random({shape_.width}),
                  1e-5,
                  poison({shape_.tokens, shape_.width}),
                  poison({shape_.tokens, shape_.width}),
                  poison({shape_.tokens, 1}, at::kFloat)};
    return {
        [=](Ops& ops) { ops.norm(op); }, {op.sum, op.y, op.rstd}, bytes_in({op.x, op.branch, op.sum, op.y})};
  }

  PreparedCall norm_backward() const {
    const NormBackward op{{},
                          rows(shape_.width),
                          rows(shape_.width),
                          random({shape_.width}),
                          random({shape_.tokens, 1}, at::kFloat).sigmoid(),
                          rows(shape_.width),
                          true,
                          random({shape_.width}, shape_.state_type)};
    return {[=](Ops& ops) { ops.norm_backward(op); },
            {op.dx, op.weight_grad},
            bytes_in({op.dy, op.x, op.dx, op.dx})};
  }

  PreparedCall head_norm() const {
    const Tensor rstd = poison({shape_.tokens, shape_.heads, 1}, at::kFloat);
    const Norm op{{}, strided_heads(), {}, random({shape_.head_dim}), 1e-5, {}, strided_heads(), rstd};
    const NormBackward back{{},   strided_heads(), op.x,  op.weight,
                            rstd, strided_heads(), false, random({shape_.head_dim}, shape_.state_type)};
    const auto run = [=](Ops& ops) {
      ops.norm(op);
      ops.norm_backward(back);
    };
    return {run, {op.y, back.dx, back.weight_grad}, bytes_in({op.x, op.y, back.dy, back.x, back.dx})};
  }

  PreparedCall rope(bool inverse) const {
    const Tensor angles = random({shape_.tokens, shape_.head_dim / 2}, at::kFloat);
    Rope op{{}, strided_heads(), angles.cos(), angles.sin(), inverse};
    if (inverse) op.sources = {random(op.x.sizes())};
    return {[=](Ops& ops) { ops.rope(op); }, {op.x}, bytes_in({op.x, op.x})};
  }
  PreparedCall rope_forward() const { return rope(false); }
  PreparedCall rope_backward() const { return rope(true); }

  PreparedCall swiglu() const {
    const Swiglu op{{}, rows(2 * shape_.mlp_width), poison({shape_.tokens, shape_.mlp_width})};
    return {[=](Ops& ops) { ops.swiglu(op); }, {op.y}, bytes_in({op.gate_up, op.y})};
  }

  PreparedCall swiglu_backward() const {
    const SwigluBackward op{{}, rows(shape_.mlp_width), rows(2 * shape_.mlp_width)};
    return {
        [=](Ops& ops) { ops.swiglu_backward(op); }, {op.gate_up}, bytes_in({op.dy, op.gate_up, op.gate_up})};
  }

  PreparedCall cross_entropy() const {
    const CrossEntropy op{rows(shape_.vocab), ids(shape_.vocab), scalar(0.5),
                          poison({shape_.tokens}, at::kFloat)};
    op.targets[shape_.tokens - 1].fill_(kernels::kNoTarget);
    return {
        [=](Ops& ops) { ops.cross_entropy(op); }, {op.logits, op.losses}, bytes_in({op.logits, op.logits})};
  }

  PreparedCall embedding_backward() const {
    // As many rows as tokens, so that some are looked up often and some never.
    const auto [sorted_ids, positions] = ids(shape_.tokens).sort(/*stable=*/true, 0, /*descending=*/false);
    const EmbeddingBackward op{sorted_ids, positions, rows(shape_.width), 1,
                               random({shape_.tokens, shape_.width}, shape_.state_type)};
    const double touched_share = 1 - std::exp(-1.0);
    return {[=](Ops& ops) { ops.embedding_backward(op); },
            {op.table_grad},
            bytes_in({op.dy}) + 2 * touched_share * bytes_in({op.table_grad})};
  }

  PreparedCall sum_squares() const {
    const Tensor x = state();
    const Tensor total = poison({}, at::kFloat);
    return {[=](Ops& ops) { ops.sum_squares(x, total); }, {total}, bytes_in({x})};
  }

  PreparedCall adamw() const {
    const Tensor weight = state();
    const Tensor copy = shape_.type == shape_.state_type ? Tensor() : poison(weight.sizes());
    const Tensor factors = at::arange(3, at::device(device_).dtype(at::kFloat)) * 0.125 + 0.75;
    const AdamW op{weight, state(), state(), state().square() + 0.25, copy, factors, scalar(0.5)};
    std::vector<Tensor> outputs{op.weight, op.first_moment, op.second_moment};
    if (copy.defined()) outputs.push_back(copy);
    return {[=](Ops& ops) { ops.adamw(op); }, outputs, 7 * bytes_in({weight}) + bytes_in({copy})};
  }

  PreparedCall quantise() const {
    const auto bytes = [&](at::IntArrayRef sizes) {
      return at::full(sizes, 1, at::device(device_).dtype(at::kByte)).view(shape_.fp8_type);
    };
    const Quantise op{rows(shape_.mlp_width), bytes({shape_.tokens, shape_.mlp_width}),
                      bytes({shape_.mlp_width, shape_.tokens}), poison({}, at::kFloat)};
    return {[=](Ops& ops) { ops.quantise(op); },
            {op.plain, op.transposed, op.scale},
            bytes_in({op.x, op.x, op.plain, op.transposed})};
  }

  PreparedCall fill_weights() const {
    const FillWeights op{poison({shape_.tokens, shape_.width}, shape_.state_type), 7, int64_t{1} << 33, 0.02};
    return {[=](Ops& ops) { ops.fill_weights(op); }, {op.out}, bytes_in({op.out})};
  }

 private:
  at::TensorOptions options(std::optional<at::ScalarType> type) const {
    return at::device(device_).dtype(type.value_or(shape_.type));
  }
  Tensor random(at::IntArrayRef sizes, std::optional<at::ScalarType> type = {}) const {
    return at::randn(sizes, options(type));
  }
  Tensor poison(at::IntArrayRef sizes, std::optional<at::ScalarType> type = {}) const {
    return at::full(sizes, NAN, options(type));
  }
  Tensor scalar(double value) const { return at::full({}, value, options(at::kFloat)); }
  Tensor rows(int64_t width) const { return random({shape_.tokens, width}); }
  Tensor strided_heads() const {
    return random({shape_.tokens, shape_.heads + 1, shape_.head_dim}).narrow(1, 0, shape_.heads);
  }
  Tensor ids(int64_t bound) const { return at::randint(bound, {shape_.tokens}, options(at::kLong)); }
  Tensor state() const { return random({shape_.tokens * shape_.mlp_width}, shape_.state_type); }

  CaseShape shape_;
  at::Device device_;
};

}  // namespace

std::vector<KernelCase> kernel_cases(const CaseShape& shape, at::Device device) {
  const auto entry = [&](const char* name, PreparedCall (CaseMaker::*make)() const) {
    return KernelCase{name, [=] { return (CaseMaker(shape, device).*make)(); }};
  };
  return {
      entry("rms_norm", &CaseMaker::norm),
      entry("rms_norm_backward", &CaseMaker::norm_backward),
      entry("head_norm", &CaseMaker::head_norm),
      entry("rope", &CaseMaker::rope_forward),
      entry("rope_backward", &CaseMaker::rope_backward),
      entry("swiglu", &CaseMaker::swiglu),
      entry("swiglu_backward", &CaseMaker::swiglu_backward),
      entry("cross_entropy", &CaseMaker::cross_entropy),
      entry("embedding_backward", &CaseMaker::embedding_backward),
      entry("sum_squares", &CaseMaker::sum_squares),
      entry("adamw", &CaseMaker::adamw),
      entry("quantise", &CaseMaker::quantise),
      entry("fill_weights", &CaseMaker::fill_weights),
  };
}

}  // namespace accelbench
