// A counting sort. Blocks count each part's picks, one block turns the counts into each part's first place
// for each expert, and blocks then walk the parts again to hand out the places.
#include "kernels/gpu/pick_counts.cuh"
#include "kernels/gpu/probability_sums.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

static_assert(2 * kMostParts + kProbabilityPartials <= kWeightGradPartials, "the rows of scratch memory");

/// `counts` is [2, parts, experts]: of all the picks, and then of the real tokens' picks.
__global__ void __launch_bounds__(kRunThreads) count_picks_kernel(SortPicks op, Runs runs, int32_t* counts) {
  for (auto row = static_cast<int>(blockIdx.x); row < 2 * runs.parts; row += static_cast<int>(gridDim.x)) {
    const bool real_only = row >= runs.parts;
    runs.count(op, real_only ? row - runs.parts : row, real_only, [&](int expert, const int32_t* counters) {
      int32_t total = 0;
      for (int run = 0; run < runs.per_part; ++run) total += counters[run * runs.experts];
      counts[row * runs.experts + expert] = total;
    });
  }
}

template <typename T>
__device__ __forceinline__ T sum_of_column(const T* column, int rows, int stride) {
  T sum = 0;
#pragma unroll 16
  for (int row = 0; row < rows; ++row) sum += column[row * stride];
  return sum;
}

struct ExpertCounts {
  int32_t of[kMostExperts];
};

/// One block, with a thread for each expert. Leaves each part's first place among the expert's in `counts`.
__global__ void __launch_bounds__(kMaxThreads)
    add_parts_kernel(SortPicks op, Runs runs, int32_t* counts, const float* partials, int partial_rows) {
  const auto expert = static_cast<int>(threadIdx.x);
  const int experts = runs.experts;
  auto& totals = shared_memory<ExpertCounts>();
  if (expert < experts) totals.of[expert] = replace_by_starts(counts + expert, runs.parts, experts, 0);
  __syncthreads();
  if (expert >= experts) return;
  op.ends[expert] = sum_of_column(totals.of, expert + 1, 1);
  const int32_t* real_counts = counts + static_cast<int64_t>(runs.parts) * experts;
  op.load[expert] = static_cast<float>(sum_of_column(real_counts + expert, runs.parts, experts));
  op.load[experts + expert] = sum_of_column(partials + expert, partial_rows, experts);
}

__global__ void __launch_bounds__(kRunThreads)
    place_picks_kernel(SortPicks op, Runs runs, const int32_t* starts) {
  for (auto part = static_cast<int>(blockIdx.x); part < runs.parts; part += static_cast<int>(gridDim.x)) {
    runs.count(op, part, false, [&](int expert, int32_t* counters) {
      const int32_t start = (expert == 0 ? 0 : op.ends[expert - 1]) + starts[part * runs.experts + expert];
      replace_by_starts(counters, runs.per_part, runs.experts, start);
    });
    __syncthreads();
    runs.walk(op, part, false, [&](int64_t pick, float weight, int32_t& next_row) {
      const int32_t row = next_row++;
      op.rows[pick] = row;
      op.row_weights[row] = weight;
    });
  }
}

}  // namespace

void sort_picks(const SortPicks& op, Launch where) {
  const Runs runs(op.shape);
  auto* counts = reinterpret_cast<int32_t*>(where.scratch);
  float* partials = where.scratch + 2 * kMostParts * op.shape.experts;
  const int partial_rows = launch_probability_sums(op, partials, where);
  launch("sort_picks", count_picks_kernel, int64_t{2} * runs.parts, kRunThreads, where, op, runs, counts);
  launch("sort_picks", add_parts_kernel, 1, power_of_two_for(op.shape.experts, kMinThreads, kMaxThreads),
         where, op, runs, counts, partials, partial_rows);
  launch("sort_picks", place_picks_kernel, runs.parts, kRunThreads, where, op, runs, counts);
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
