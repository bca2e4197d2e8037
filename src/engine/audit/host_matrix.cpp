#include "engine/audit/host_matrix.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>

#include "kernels/element.hpp"

namespace accelbench::audit {
namespace {

template <typename Element>
void widen(const Tensor& matrix, int64_t row, std::span<double> out) {
  const Element* values = static_cast<const Element*>(matrix.const_data_ptr()) + row * matrix.stride(0);
  for (size_t i = 0; i < out.size(); ++i) {
    if constexpr (std::is_same_v<Element, kernels::Bf16>) {
      out[i] = kernels::to_float(values[i]);
    } else {
      out[i] = static_cast<double>(values[i]);
    }
  }
}

}  // namespace

Tensor on_host(const Tensor& x) {
  if (!x.defined() || x.is_cpu()) return x;
  if (x.dim() == 2 && x.stride(0) == 1 && x.stride(1) > 1) return on_host(x.t()).t();
  return at::empty(x.sizes(), x.options().device(at::kCPU).pinned_memory(true)).copy_(x);
}

Tensor as_matrix(const Tensor& x) {
  if (!x.defined() || x.dim() == 2) return x;
  return x.reshape({x.dim() == 0 ? 1 : x.size(0), -1});
}

HostMatrix::HostMatrix(const Tensor& matrix) : values_(on_host(matrix)) {
  if (!values_.defined()) return;
  if (values_.element_size() == 1) values_ = values_.to(at::kBFloat16);
  if (values_.stride(1) != 1 && values_.size(1) > 1) values_ = values_.contiguous();
}

void HostMatrix::read(int64_t row, std::span<double> out) const {
  if (out.empty()) return;
  switch (values_.scalar_type()) {
    case at::kBFloat16:
      return widen<kernels::Bf16>(values_, row, out);
    case at::kFloat:
      return widen<float>(values_, row, out);
    case at::kDouble:
      return widen<double>(values_, row, out);
    case at::kInt:
      return widen<int32_t>(values_, row, out);
    default:
      TORCH_CHECK(values_.scalar_type() == at::kLong, "the audit cannot read ", values_.scalar_type());
      return widen<int64_t>(values_, row, out);
  }
}

void in_parallel(int64_t count, const std::function<void(int64_t, int64_t)>& body) {
  at::parallel_for(0, count, 1, body);
}

void for_each_row(const std::vector<Tensor>& matrices, const std::function<RowVisitor()>& make_visit) {
  const int64_t rows = matrices.front().size(0);
  int64_t widest = 1;
  for (const Tensor& matrix : matrices) widest = std::max(widest, matrix.defined() ? matrix.size(1) : 0);
  const int64_t slab = std::max<int64_t>(kSlabElements / widest, 1);
  for (int64_t start = 0; start < rows; start += slab) {
    std::vector<HostMatrix> parts;
    parts.reserve(matrices.size());
    for (const Tensor& matrix : matrices)
      parts.emplace_back(matrix.defined() ? matrix.slice(0, start, start + slab) : matrix);
    in_parallel(std::min(slab, rows - start), [&](int64_t first, int64_t end) {
      const RowVisitor visit = make_visit();
      std::vector<std::vector<double>> buffers(parts.size());
      Rows values(parts.size());
      for (size_t i = 0; i < parts.size(); ++i) {
        buffers[i].resize(parts[i].columns());
        values[i] = buffers[i];
      }
      for (int64_t row = first; row < end; ++row) {
        for (size_t i = 0; i < parts.size(); ++i) parts[i].read(row, buffers[i]);
        visit(start + row, values);
      }
    });
  }
}

}  // namespace accelbench::audit
