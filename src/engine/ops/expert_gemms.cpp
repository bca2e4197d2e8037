#include "engine/ops/expert_gemms.hpp"

#include <ATen/ops/_grouped_mm.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/full.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros_like.h>

#include "accelbench/error.hpp"
#include "bench/job_checks.hpp"
#include "engine/checks/error_ratio.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Calls part(expert, rows_of) for each, where rows_of cuts that expert's rows from an operand.
template <typename Part>
auto split_by_expert(const ExpertRows& experts, const Part& part) {
  const std::vector<int64_t> ends =
      experts.host_ends.empty() ? read_ends(experts.ends, experts.rows.numel()) : experts.host_ends;
  std::vector<decltype(part(0, std::identity()))> parts;
  for (int64_t expert = 0; expert < std::ssize(ends); ++expert) {
    const int64_t first = expert == 0 ? 0 : ends[expert - 1];
    parts.push_back(part(expert, [&](const Tensor& x) { return x.slice(0, first, ends[expert]); }));
  }
  return parts;
}

/// LibTorch's grouped GEMM makes its own result.
void store_product(Tensor& out, Tensor product, bool adds, bool may_replace) {
  if (adds) {
    out.add_(product);
  } else if (may_replace) {
    out = std::move(product);
  } else {
    out.copy_(product);
  }
}

/// Empty if all three GEMMs are right, with groups of odd lengths and one of none.
std::string grouped_gemm_fault(const at::TensorOptions& options) {
  constexpr int64_t kSize = 64;
  const std::vector<int64_t> ends{3, 3, 40, 77};
  // Small whole numbers, so that every sum is exact.
  const auto numbers = [&](at::IntArrayRef sizes, int64_t period) {
    return at::arange(c10::multiply_integers(sizes), options.dtype(at::kInt))
        .remainder(period)
        .remainder(3)
        .sub(1)
        .view(sizes)
        .to(options);
  };
  const Tensor x = numbers({ends.back(), kSize}, 17);
  const Tensor dy = numbers({ends.back(), kSize}, 23);
  const Tensor weight = numbers({std::ssize(ends), kSize, kSize}, 29);
  const Tensor offsets = at::tensor(ends).to(options.dtype(at::kInt));
  try {
    // A kernel that passes over the empty group then leaves these in its result.
    at::full(weight.sizes(), NAN, options);
    const std::array found{at::_grouped_mm(dy.t(), x, offsets), at::_grouped_mm(x, weight.mT(), offsets),
                           at::_grouped_mm(dy, weight, offsets)};
    for (int64_t expert = 0, first = 0; expert < std::ssize(ends); first = ends[expert++]) {
      const auto own = [&](const Tensor& rows) { return rows.slice(0, first, ends[expert]); };
      const auto differs = [](const Tensor& product, const Tensor& a, const Tensor& b) {
        const Tensor exact = a.to(at::kFloat).mm(b.to(at::kFloat));
        return exact.numel() > 0 && error_ratio(product, exact, at::zeros_like(exact)) > 1;
      };
      if (differs(found[0][expert], own(dy).t(), own(x)) ||
          differs(own(found[1]), own(x), weight[expert].t()) ||
          differs(own(found[2]), own(dy), weight[expert]))
        return "it gives wrong results on this device";
    }
  } catch (const c10::Error& error) {
    return error.what_without_backtrace();
  }
  return "";
}

}  // namespace

std::vector<int64_t> read_ends(const Tensor& ends, int64_t rows) {
  std::vector<int64_t> found(ends.numel(), rows);
  if (ends.is_meta()) return found;
  const Tensor on_host = ends.cpu();
  for (int64_t expert = 0, end = 0; expert + 1 < ends.numel(); ++expert)
    found[expert] = end = std::clamp<int64_t>(on_host.const_data_ptr<int32_t>()[expert], end, rows);
  return found;
}

std::vector<Linear> for_each_expert(const Linear& op) {
  if (!op.experts) return {op};
  return split_by_expert(op.experts, [&](int64_t expert, const auto& rows_of) {
    return Linear{op.site, rows_of(op.x), op.weight[expert], {}, rows_of(op.y), op.accumulate};
  });
}

std::vector<LinearBackward> for_each_expert(const LinearBackward& op) {
  if (!op.experts) return {op};
  return split_by_expert(op.experts, [&](int64_t expert, const auto& rows_of) {
    return LinearBackward{op.site,
                          rows_of(op.dy),
                          rows_of(op.x),
                          op.weight[expert],
                          rows_of(op.dx),
                          op.weight_grad.defined() ? op.weight_grad[expert] : Tensor(),
                          {},
                          op.accumulate_dx,
                          op.overwrite_weight_grad};
  });
}

void multiply_grouped(Linear& op) {
  store_product(op.y, at::_grouped_mm(op.x, op.weight.mT(), op.experts.ends), op.accumulate,
                op.experts.may_replace_result);
}

void multiply_grouped(LinearBackward& op) {
  const Tensor& ends = op.experts.ends;
  if (op.weight_grad.defined())
    store_product(op.weight_grad, at::_grouped_mm(op.dy.t(), op.x, ends), !op.overwrite_weight_grad,
                  /*may_replace=*/false);
  store_product(op.dx, at::_grouped_mm(op.dy, op.weight, ends), op.accumulate_dx,
                op.experts.may_replace_result);
}

ExpertGemms choose_expert_gemms(const Job& job, const Runtime& runtime, Warnings& warnings) {
  const Execution& execution = job.execution;
  if (!job.model.spec.mixture()) return ExpertGemms::loop;
  const bool is_asked = execution.expert_gemms == ExpertGemms::grouped;
  const bool is_wanted = is_asked || (execution.expert_gemms == ExpertGemms::automatic &&
                                      runtime.has_grouped_gemm && execution.precision != Precision::fp32);
  std::string obstacle = is_wanted ? grouped_gemm_obstacle(job) : "";
  if (is_wanted && obstacle.empty())
    obstacle =
        grouped_gemm_fault(at::device(runtime.device)
                               .dtype(compute_bytes(execution.precision) == 4 ? at::kFloat : at::kBFloat16));
  if (is_asked && !obstacle.empty()) throw BadInput("--expert-gemms grouped cannot be had: " + obstacle);
  if (!obstacle.empty())
    warnings.add("the experts are multiplied one at a time, and not by the grouped GEMM: " + obstacle);
  const bool is_grouped = is_wanted && obstacle.empty();
  const bool is_one_kernel = is_grouped && runtime.has_grouped_gemm && execution.precision != Precision::fp32;
  if (!is_one_kernel && (execution.graph || execution.tune || is_tunable_op_on())) {
    throw BadInput(
        fmt::format("{} needs shapes that never change, and each expert's GEMM here has the size of its "
                    "share of the tokens",
                    execution.graph ? "--graph" : "Tuning GEMMs"));
  }
  return is_grouped ? ExpertGemms::grouped : ExpertGemms::loop;
}

}  // namespace accelbench
