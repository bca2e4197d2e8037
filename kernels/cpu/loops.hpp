// The loops and type dispatch that every CPU kernel is written with.
#pragma once

#include <cstdint>

#include "kernels/cpu/runtime.hpp"
#include "kernels/cpu/simd.hpp"
#include "kernels/element_types.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {

/// Reductions are cut into this many parts whatever the number of threads, which fixes their order.
inline constexpr int64_t kReductionParts = 64;

constexpr int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
constexpr int64_t divide_up(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

/// body(offset, lanes) over [0, count). Inlined, so that whole vectors see a constant `lanes`.
template <typename Body>
__attribute__((flatten)) inline void for_each_vector(int64_t count, const Body& body) {
  int64_t offset = 0;
  for (; offset + kLanes <= count; offset += kLanes) body(offset, kLanes);
  if (offset < count) body(offset, count % kLanes);
}

/// The sum of every lane of term(offset, lanes) over [0, count). It is fp32 over short blocks only: a long
/// fp32 chain drops the small terms.
template <typename Term>
__attribute__((flatten)) inline double sum_in_blocks(int64_t count, const Term& term) {
  constexpr int64_t kBlock = 1024;
  double total = 0;
  for (int64_t first = 0; first < count; first += kBlock) {
    Vec sums{};
    for_each_vector(least(kBlock, count - first), [&](int64_t i, int64_t n) { sums += term(first + i, n); });
    total += sum_lanes(sums);
  }
  return total;
}

template <typename T>
double sum_of_squares(const T* x, int64_t count) {
  return sum_in_blocks(count, [=](int64_t i, int64_t n) {
    const Vec value = load(x + i, n);
    return value * value;
  });
}

/// body(task) over [0, tasks), handed out in order to whichever thread is free.
template <typename Body>
void for_each_task(int64_t tasks, const Body& body) {
#pragma omp parallel for schedule(dynamic) num_threads(cpu_threads()) if (tasks > 1)
  for (int64_t task = 0; task < tasks; ++task) body(task);
}

/// body(first, count) over [0, items) in parallel, in spans of about 32k elements.
template <typename Body>
void for_each_span(int64_t items, int64_t elements_per_item, const Body& body) {
  const int64_t span = divide_up(32768, elements_per_item > 0 ? elements_per_item : 1);
  for_each_task(divide_up(items, span),
                [&](int64_t task) { body(task * span, least(span, items - task * span)); });
}

template <typename Body>
void for_each_row(int64_t rows, int64_t width, const Body& body) {
  for_each_span(rows, width, [&](int64_t first, int64_t count) {
    for (int64_t row = first; row < first + count; ++row) body(row);
  });
}

/// The start of row `index`, counting heads within tokens.
template <typename T>
T* row_of(Rows rows, const RowShape& shape, int64_t index) {
  return static_cast<T*>(rows.data) + index / shape.heads * rows.stride + index % shape.heads * shape.dim;
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
