// Linked into a copy of accelbench, these make LibTorch's CPU GEMMs and attention round as a GPU's libraries
// may. GPU_ROUNDING lists which: tf32, split-sums, bf16-attention. They serve `--kernels reference`.
#include <ATen/core/Tensor.h>
#include <ATen/ops/mm.h>
#include <torch/library.h>

#include <cmath>
#include <cstdlib>
#include <string_view>

namespace {

using at::Tensor;

bool simulates(std::string_view effect) {
  const char* effects = std::getenv("GPU_ROUNDING");
  return effects != nullptr && std::string_view(effects).find(effect) != std::string_view::npos;
}

Tensor wide(const Tensor& x) { return x.to(at::kFloat); }
Tensor as_bf16(const Tensor& x) { return wide(x.to(at::kBFloat16)); }

/// Truncated to ten bits of fraction, which is worse than the rounding that cuBLAS does.
Tensor as_tf32(const Tensor& x) { return x.contiguous().view(at::kInt).bitwise_and(-8192).view(at::kFloat); }

Tensor product(const Tensor& a, const Tensor& b) {
  if (simulates("tf32")) return at::mm(as_tf32(a), as_tf32(b));
  if (!simulates("split-sums")) return at::mm(wide(a), wide(b));
  // Split-K with a reduction in bf16, which LibTorch allows by default.
  constexpr int64_t kSplits = 8;
  const std::vector<Tensor> left = wide(a).chunk(kSplits, 1);
  const std::vector<Tensor> right = wide(b).chunk(kSplits, 0);
  Tensor sum = as_bf16(at::mm(left[0], right[0]));
  for (size_t part = 1; part < left.size(); ++part)
    sum = as_bf16(sum.add(as_bf16(at::mm(left[part], right[part]))));
  return sum;
}

Tensor& mm_out(const Tensor& a, const Tensor& b, Tensor& out) { return out.copy_(product(a, b)); }

Tensor& addmm_out(const Tensor& start, const Tensor& a, const Tensor& b, const at::Scalar& beta,
                  const at::Scalar& alpha, Tensor& out) {
  const Tensor added = product(a, b).mul(alpha);
  return out.copy_(beta.toDouble() == 0 ? added : added.add(wide(start), beta));
}

Tensor& addmm_in_place(Tensor& total, const Tensor& a, const Tensor& b, const at::Scalar& beta,
                       const at::Scalar& alpha) {
  return addmm_out(total, a, b, beta, alpha, total);
}

/// Flash attention gives the probabilities, and the scores' gradients, to bf16 matrix units.
Tensor as_operand(const Tensor& x) { return simulates("bf16-attention") ? as_bf16(x) : x; }

Tensor for_each_query_head(const Tensor& x, const Tensor& q) {
  return wide(x).repeat_interleave(q.size(1) / x.size(1), 1);
}

double scale_of(const Tensor& q, std::optional<double> scale) {
  return scale.value_or(1 / std::sqrt(q.size(3)));
}

Tensor scores_of(const Tensor& q, const Tensor& k, bool is_causal, const std::optional<Tensor>& mask,
                 double scale) {
  Tensor scores = wide(q).matmul(for_each_query_head(k, q).mT()).mul_(scale);
  if (is_causal) scores.add_(scores.new_full({q.size(2), k.size(2)}, -INFINITY).triu_(1));
  return mask && mask->defined() ? scores.add_(*mask) : scores;
}

std::tuple<Tensor, Tensor> attention(const Tensor& q, const Tensor& k, const Tensor& v, double /*dropout*/,
                                     bool is_causal, const std::optional<Tensor>& mask,
                                     std::optional<double> scale) {
  Tensor weights = scores_of(q, k, is_causal, mask, scale_of(q, scale));
  const Tensor most = weights.amax(-1, true);
  const Tensor sum = weights.sub_(most).exp_().sum(-1, true);
  const Tensor out = as_operand(weights).matmul(for_each_query_head(v, q)).div_(sum);
  return {out.to(q.scalar_type()), sum.log().add_(most).squeeze(-1)};
}

std::tuple<Tensor, Tensor, Tensor> attention_backward(const Tensor& d_out, const Tensor& q, const Tensor& k,
                                                      const Tensor& v, const Tensor& out,
                                                      const Tensor& log_sum, double /*dropout*/,
                                                      bool is_causal, const std::optional<Tensor>& mask,
                                                      std::optional<double> scale) {
  const double factor = scale_of(q, scale);
  const Tensor weights = scores_of(q, k, is_causal, mask, factor).sub_(log_sum.unsqueeze(-1)).exp_();
  const Tensor d_scores = as_operand(wide(d_out)
                                         .matmul(for_each_query_head(v, q).mT())
                                         .sub_(wide(d_out).mul(out).sum(-1, true))
                                         .mul_(weights));
  const auto over_group = [&](const Tensor& x) {
    return x.unflatten(1, {k.size(1), -1}).sum(2).to(q.scalar_type());
  };
  return {d_scores.matmul(for_each_query_head(k, q)).mul_(factor).to(q.scalar_type()),
          over_group(d_scores.mT().matmul(wide(q)).mul_(factor)),
          over_group(as_operand(weights).mT().matmul(wide(d_out)))};
}

}  // namespace

// Every call passes this key on its way to the CPU's kernel.
TORCH_LIBRARY_IMPL(aten, BackendSelect, library) {
  library.impl("mm.out", mm_out);
  library.impl("addmm.out", addmm_out);
  library.impl("addmm_", addmm_in_place);
  library.impl("_scaled_dot_product_flash_attention_for_cpu", attention);
  library.impl("_scaled_dot_product_flash_attention_for_cpu_backward", attention_backward);
}
