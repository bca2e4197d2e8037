// Linked into a copy of accelbench, these make LibTorch's CPU GEMMs and attention round as a GPU's libraries
// may. GPU_ROUNDING lists which, by the names in scripts/fault_table.py. They serve `--kernels reference`,
// and docs/audit.md gives their sources.
#include <ATen/core/Tensor.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/mm.h>
#include <torch/library.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <string_view>
#include <utility>

namespace {

using at::Tensor;

bool simulates(std::string_view effect) {
  const char* effects = std::getenv("GPU_ROUNDING");
  return effects != nullptr && std::string_view(effects).find(effect) != std::string_view::npos;
}

Tensor flushed(const Tensor& x) {
  return simulates("flushed-subnormals") ? x.masked_fill(x.abs().lt(0x1p-126), 0) : x;
}

Tensor wide(const Tensor& x) { return flushed(x.to(at::kFloat)); }
Tensor as_bf16(const Tensor& x) { return wide(x.to(at::kBFloat16)); }

Tensor truncated(const Tensor& x, int fraction_bits) {
  return x.contiguous().view(at::kInt).bitwise_and(-(1 << (23 - fraction_bits))).view(at::kFloat);
}

/// Truncating is worse than the rounding that cuBLAS does.
Tensor as_tf32(const Tensor& x) { return simulates("tf32") ? truncated(x, 10) : x; }

Tensor product(const Tensor& a, const Tensor& b) {
  if (!simulates("split-sums")) return flushed(at::mm(as_tf32(wide(a)), as_tf32(wide(b))));
  // Split-K with a reduction in bf16, which LibTorch allows by default. cuBLASLt's tuning sample tries up
  // to 32.
  const int64_t splits = simulates("32-split-sums") ? std::clamp<int64_t>(a.size(1) / 64, 8, 32) : 8;
  const std::vector<Tensor> left = wide(a).chunk(splits, 1);
  const std::vector<Tensor> right = wide(b).chunk(splits, 0);
  Tensor sum = as_bf16(at::mm(left[0], right[0]));
  for (size_t part = 1; part < left.size(); ++part)
    sum = as_bf16(sum.add(as_bf16(at::mm(left[part], right[part]))));
  return sum;
}

Tensor& mm_out(const Tensor& a, const Tensor& b, Tensor& out) { return out.copy_(product(a, b)); }

Tensor& addmm_out(const Tensor& start, const Tensor& a, const Tensor& b, const at::Scalar& beta,
                  const at::Scalar& alpha, Tensor& out) {
  // float64 is the audit's own work.
  if (a.scalar_type() == at::kDouble) return out.copy_(at::addmm(start, a, b, beta, alpha));
  const Tensor added = product(a, b).mul(alpha);
  return out.copy_(beta.toDouble() == 0 ? added : added.add(wide(start), beta));
}

Tensor& addmm_in_place(Tensor& total, const Tensor& a, const Tensor& b, const at::Scalar& beta,
                       const at::Scalar& alpha) {
  return addmm_out(total, a, b, beta, alpha, total);
}

/// Hopper aligns 32 products and its accumulator to the largest of them, and keeps 14 bits of each. Unless it
/// is `fast`, a kernel moves the accumulator to an fp32 total after every 128.
float short_sum(const float* a, const float* b, int64_t terms, bool fast) {
  const auto unit_of = [](float largest) {
    return std::ldexp(1.0F, std::ilogb(std::max(largest, 0x1p-60F)) - 13);
  };
  float total = 0;
  float sum = 0;
  for (int64_t first = 0; first < terms; first += 32) {
    const int64_t end = std::min(first + 32, terms);
    float largest = std::abs(sum);
    for (int64_t i = first; i < end; ++i) largest = std::max(largest, std::abs(a[i] * b[i]));
    const float unit = unit_of(largest);
    auto units = static_cast<int32_t>(sum / unit);
    for (int64_t i = first; i < end; ++i) units += static_cast<int32_t>(a[i] * b[i] * (1 / unit));
    sum = static_cast<float>(units) * unit;
    sum = std::trunc(sum / unit_of(std::abs(sum))) * unit_of(std::abs(sum));
    if (!fast && end % 128 == 0) total += std::exchange(sum, 0);
  }
  return total + sum;
}

Tensor& scaled_mm_out(const Tensor& a, const Tensor& b, const Tensor& a_scale, const Tensor& b_scale,
                      const std::optional<Tensor>& bias, const std::optional<Tensor>& /*result_scale*/,
                      std::optional<at::ScalarType> /*type*/, bool fast, Tensor& out) {
  const Tensor rows = wide(a).contiguous();
  const Tensor columns = wide(b).t().contiguous();
  const Tensor sums = at::mm(rows, columns.t());
  if (simulates("fp8-sums")) {
    const int64_t terms = a.size(1);
    const int64_t width = b.size(1);
    const float* left = rows.data_ptr<float>();
    const float* right = columns.data_ptr<float>();
    float* results = sums.data_ptr<float>();
    for (int64_t i = 0, count = sums.numel(); i < count; ++i)
      results[i] = short_sum(left + i / width * terms, right + i % width * terms, terms, fast);
  }
  sums.mul_(a_scale).mul_(b_scale);
  return out.copy_(bias && bias->defined() ? sums.add_(*bias) : sums);
}

/// Flash attention gives the probabilities, and the scores' gradients, to bf16 matrix units. Composable
/// Kernel truncates them by default, and its results too.
Tensor as_operand(const Tensor& x) {
  if (simulates("truncated-attention")) return truncated(x, 7);
  return simulates("bf16-attention") ? as_bf16(x) : as_tf32(flushed(x));
}

Tensor as_result(const Tensor& x, const Tensor& q) {
  return (simulates("truncated-attention") ? truncated(x, 7) : flushed(x)).to(q.scalar_type());
}

/// Triton's kernels may scale one operand of the scores, for exp2, and round it again.
Tensor prescaled(const Tensor& x, double scale) {
  const double factor = scale * std::numbers::log2e;
  return simulates("prescaled-attention") ? as_bf16(x.mul(factor)).div_(factor) : x;
}

Tensor for_each_query_head(const Tensor& x, const Tensor& q) {
  return as_tf32(wide(x)).repeat_interleave(q.size(1) / x.size(1), 1);
}

double scale_of(const Tensor& q, std::optional<double> scale) {
  return scale.value_or(1 / std::sqrt(q.size(3)));
}

Tensor scores_of(const Tensor& q, const Tensor& k, bool is_causal, const std::optional<Tensor>& mask,
                 double scale) {
  Tensor scores = as_tf32(wide(q)).matmul(for_each_query_head(k, q).mT()).mul_(scale);
  if (is_causal) scores.add_(scores.new_full({q.size(2), k.size(2)}, -INFINITY).triu_(1));
  return mask && mask->defined() ? scores.add_(*mask) : scores;
}

std::tuple<Tensor, Tensor> attention(const Tensor& q, const Tensor& k, const Tensor& v, double /*dropout*/,
                                     bool is_causal, const std::optional<Tensor>& mask,
                                     std::optional<double> scale) {
  Tensor weights = scores_of(prescaled(wide(q), scale_of(q, scale)), k, is_causal, mask, scale_of(q, scale));
  const Tensor most = weights.amax(-1, true);
  const Tensor sum = weights.sub_(most).exp_().sum(-1, true);
  const Tensor out = as_operand(weights).matmul(for_each_query_head(v, q)).div_(sum);
  return {as_result(out, q), sum.log().add_(most).squeeze(-1)};
}

std::tuple<Tensor, Tensor, Tensor> attention_backward(const Tensor& d_out, const Tensor& q, const Tensor& k,
                                                      const Tensor& v, const Tensor& out,
                                                      const Tensor& log_sum, double /*dropout*/,
                                                      bool is_causal, const std::optional<Tensor>& mask,
                                                      std::optional<double> scale) {
  const double factor = scale_of(q, scale);
  const Tensor weights =
      scores_of(q, prescaled(wide(k), factor), is_causal, mask, factor).sub_(log_sum.unsqueeze(-1)).exp_();
  const Tensor d_scores = as_operand(wide(d_out)
                                         .matmul(for_each_query_head(v, q).mT())
                                         .sub_(wide(d_out).mul(out).sum(-1, true))
                                         .mul_(weights));
  const auto over_group = [&](const Tensor& x) {
    return as_result(x, q).unflatten(1, {k.size(1), -1}).sum(2);
  };
  return {as_result(d_scores.matmul(for_each_query_head(k, q)).mul_(factor), q),
          over_group(d_scores.mT().matmul(wide(q)).mul_(factor)),
          over_group(as_operand(weights).mT().matmul(wide(d_out)))};
}

}  // namespace

// Every call passes this key on its way to the CPU's kernel.
TORCH_LIBRARY_IMPL(aten, BackendSelect, library) {
  library.impl("mm.out", mm_out);
  library.impl("addmm.out", addmm_out);
  library.impl("_scaled_mm.out", scaled_mm_out);
  library.impl("addmm_", addmm_in_place);
  library.impl("_scaled_dot_product_flash_attention_for_cpu", attention);
  library.impl("_scaled_dot_product_flash_attention_for_cpu_backward", attention_backward);
}
