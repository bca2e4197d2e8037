#include <ATen/Context.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_strided.h>
#include <ATen/ops/full.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>

#include "engine/checks/kernel_check.hpp"
#include "engine/model/parameters.hpp"

namespace accelbench {

CaseShape case_shape(const Job& job, const Runtime& runtime, int64_t tokens) {
  const ModelSpec& model = job.model.spec;
  const auto& [attention, mlp] = model.typical_layer();
  const Precision precision = job.execution.precision;
  return {.tokens = tokens,
          .hidden_size = model.hidden_size,
          .intermediate_size = mlp.intermediate_size,
          .vocab_size = model.vocab_size,
          .heads = attention.heads + attention.kv_heads,
          .head_dim = attention.head_dim,
          .type = compute_type(precision),
          .state_type = state_type(precision),
          .fp8_type = precision == Precision::fp8 ? std::optional(runtime.fp8.values) : std::nullopt};
}

void for_each_kernel_case(const CaseShape& shape, at::Device device,
                          const std::function<void(const std::string&, const Op&)>& visit) {
  at::manual_seed(1);
  const int64_t tokens = shape.tokens;
  const int64_t hidden = shape.hidden_size;
  const int64_t intermediate = shape.intermediate_size;
  const at::TensorOptions options = at::device(device).dtype(at::kFloat);
  const auto floats = [&](at::IntArrayRef sizes) { return at::randn(sizes, options); };
  const auto values = [&](at::IntArrayRef sizes) { return at::randn(sizes, options.dtype(shape.type)); };
  const auto state = [&](at::IntArrayRef sizes) { return at::randn(sizes, options.dtype(shape.state_type)); };
  const auto fp8 = [&](at::IntArrayRef sizes) { return at::empty(sizes, options.dtype(shape.fp8_type)); };
  const auto ids = [&](int64_t bound) { return at::randint(bound, {tokens}, options.dtype(at::kLong)); };
  const auto rows = [&](int64_t columns) { return values({tokens, columns}); };
  const auto flat = [&] { return state({tokens * intermediate}); };
  // With gaps between tokens, as Q and K have within one GEMM's result.
  const auto heads = [&] {
    return values({tokens, shape.heads + 1, shape.head_dim}).narrow(1, 0, shape.heads);
  };

  const OpSite site{};
  const Tensor half = at::full({}, 0.5, options);
  const Tensor angles = floats({tokens, shape.head_dim / 2});
  const Tensor targets = ids(shape.vocab_size);
  targets[tokens - 1].fill_(kernels::kNoTarget);
  // The table has as many rows as there are tokens, so that some are looked up often and some never.
  const auto [sorted_ids, positions] = ids(tokens).sort(/*stable=*/true, 0, /*descending=*/false);
  const Tensor factors = at::arange(3, options) * 0.125 + 0.75;
  const Tensor bf16_copy = shape.type == shape.state_type ? Tensor() : values({tokens * intermediate});

  visit("rms_norm", RmsNorm{site, rows(hidden), rows(hidden), values({hidden}), 1e-5, rows(hidden),
                            rows(hidden), floats({tokens, 1})});
  visit("rms_norm_backward",
        RmsNormBackward{site, rows(hidden), rows(hidden), values({hidden}), floats({tokens, 1}).sigmoid(),
                        rows(hidden), true, state({hidden})});
  visit(
      "head_norm",
      RmsNorm{
          site, heads(), {}, values({shape.head_dim}), 1e-5, {}, heads(), floats({tokens, shape.heads, 1})});
  visit("head_norm",
        RmsNormBackward{site, heads(), heads(), values({shape.head_dim}),
                        floats({tokens, shape.heads, 1}).sigmoid(), heads(), false, state({shape.head_dim})});
  visit("rope", Rope{site, heads(), angles.cos(), angles.sin(), false});
  visit("rope_backward", Rope{site, heads(), angles.cos(), angles.sin(), true, {heads().contiguous()}});
  visit("swiglu", Swiglu{site, rows(2 * intermediate), rows(intermediate)});
  visit("swiglu_backward", SwigluBackward{site, rows(intermediate), rows(2 * intermediate)});
  visit("cross_entropy", CrossEntropy{site, rows(shape.vocab_size), targets, half, floats({tokens})});
  visit("embedding_backward",
        EmbeddingBackward{site, sorted_ids, positions, rows(hidden), 1, state({tokens, hidden})});
  visit("sum_squares", SumSquares{site, flat(), floats({})});
  visit("adamw", AdamW{site, flat(), flat(), flat(), flat().square() + 0.25, bf16_copy, factors, half});
  if (shape.fp8_type)
    visit("quantise", Quantise{site, rows(intermediate), fp8({tokens, intermediate}),
                               fp8({intermediate, tokens}), floats({})});
  visit("fill_weights", FillWeights{site, state({tokens, hidden}), 7, int64_t{1} << 33, 0.02});
}

Op copy_of(const Op& op) {
  return with_operands(op, [](const Tensor& x) -> Tensor {
    return at::empty_strided(x.sizes(), x.strides(), x.options()).copy_(x);
  });
}

}  // namespace accelbench
