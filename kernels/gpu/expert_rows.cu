// Dispatch and Combine. A thread takes a slice of a token and the same slice of each of its picks' rows, so
// every element is read once and has one writer.
#include "kernels/gpu/tiling.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

/// The addresses of more scalar slices would spill.
template <bool kVectorised>
constexpr int kRowsInFlight = kVectorised ? 4 : 2;

/// The rows of a token's picks from `first` on, or -1 past the last.
template <int kRows>
struct RowBatch {
  int32_t rows[kRows];

  template <typename Op>
  __device__ __forceinline__ RowBatch(const Op& op, int64_t token, int64_t first) {
#pragma unroll
    for (int k = 0; k < kRows; ++k)
      rows[k] = first + k < op.top_k ? op.rows[token * op.top_k + first + k] : -1;
  }
};

template <typename T, bool kVectorised, int N = kPackSize<T>, int kRows = kRowsInFlight<kVectorised>>
__global__ void __launch_bounds__(kTileThreads) dispatch_kernel(Dispatch op, Tiling<N> tiling) {
  tiling.template for_each_slice<kVectorised>([&](int64_t token, const Slice<N, kVectorised>& slice) {
    const auto x = slice.load(static_cast<const T*>(op.x) + token * op.hidden_size);
    for (int64_t first = 0; first < op.top_k; first += kRows) {
      const RowBatch<kRows> batch(op, token, first);
#pragma unroll
      for (int k = 0; k < kRows; ++k) {
        if (batch.rows[k] >= 0) slice.store(static_cast<T*>(op.y) + batch.rows[k] * op.hidden_size, x);
      }
    }
  });
}

template <typename T, bool kVectorised, int N = kPackSize<T>, int kRows = kRowsInFlight<kVectorised>>
__global__ void __launch_bounds__(kTileThreads) combine_kernel(Combine op, Tiling<N> tiling) {
  tiling.template for_each_slice<kVectorised>([&](int64_t token, const Slice<N, kVectorised>& slice) {
    T* y = static_cast<T*>(op.y) + token * op.hidden_size;
    Pack<T, N> before{};
    if (op.accumulates) before = slice.load(y);
    Floats<N> sum{};
    for (int64_t first = 0; first < op.top_k; first += kRows) {
      const RowBatch<kRows> batch(op, token, first);
      Pack<T, N> terms[kRows]{};
#pragma unroll
      for (int k = 0; k < kRows; ++k) {
        if (batch.rows[k] >= 0)
          terms[k] = slice.load(static_cast<const T*>(op.x) + batch.rows[k] * op.hidden_size);
      }
#pragma unroll
      for (int k = 0; k < kRows; ++k) {
        for (int i = 0; i < N; ++i) sum[i] += terms[k][i];
      }
    }
    for (int i = 0; i < N; ++i) sum[i] += before[i];
    slice.store(y, sum);
  });
}

}  // namespace

void dispatch(const Dispatch& op, Launch where) {
  with_type(op.dtype, [&]<typename T>() {
    const Tiling<kPackSize<T>> tiling(op.tokens, op.hidden_size);
    const bool vectorised = aligned_16(op.x, op.y) && op.hidden_size % kPackSize<T> == 0;
    launch("dispatch", vectorised ? dispatch_kernel<T, true> : dispatch_kernel<T, false>, tiling.blocks(),
           kTileThreads, where, op, tiling);
  });
}

void combine(const Combine& op, Launch where) {
  with_type(op.dtype, [&]<typename T>() {
    const Tiling<kPackSize<T>> tiling(op.tokens, op.hidden_size);
    const bool vectorised = aligned_16(op.x, op.y) && op.hidden_size % kPackSize<T> == 0;
    launch("combine", vectorised ? combine_kernel<T, true> : combine_kernel<T, false>, tiling.blocks(),
           kTileThreads, where, op, tiling);
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
