// A thread rotates a slice of a head's first half against the same slice of its second half. Columns that
// do not rotate are copied by a second kernel, unless the rotation is in place.
#include "kernels/gpu/tiling.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

template <typename T, bool kVectorised, int N = kPackSize<T>>
__global__ void __launch_bounds__(kTileThreads) rope_kernel(Rope op, Tiling<N> half_rows) {
  half_rows.template for_each_slice<kVectorised>([&](int64_t row, const Slice<N, kVectorised>& slice) {
    const RowPlace place(op.shape, row);
    const int64_t half = half_rows.width;
    const int64_t angles = divide(place.token, op.seq_len).remainder * half;
    const T* x = place.in<T>(op.x);
    const auto a = slice.load(x);
    const auto b = slice.load(x + half);
    const auto cosines = slice.load(op.cos + angles);
    const auto sines = slice.load(op.sin + angles);
    Floats<N> new_a;
    Floats<N> new_b;
    for (int i = 0; i < N; ++i) {
      const float sine = op.inverse ? -sines[i] : sines[i];
      new_a[i] = a[i] * cosines[i] - b[i] * sine;
      new_b[i] = b[i] * cosines[i] + a[i] * sine;
    }
    T* y = place.in<T>(op.y);
    slice.store(y, new_a);
    slice.store(y + half, new_b);
  });
}

template <typename T, bool kVectorised, int N = kPackSize<T>>
__global__ void __launch_bounds__(kTileThreads) copy_unrotated_kernel(Rope op, Tiling<N> row_ends) {
  row_ends.template for_each_slice<kVectorised>([&](int64_t row, const Slice<N, kVectorised>& slice) {
    const RowPlace place(op.shape, row);
    const int64_t rotated = op.shape.dim - op.unrotated;
    slice.store(place.in<T>(op.y) + rotated, slice.load(place.in<T>(op.x) + rotated));
  });
}

}  // namespace

void rope(const Rope& op, Launch where) {
  with_type(op.dtype, [&]<typename T>() {
    const int64_t rows = op.shape.tokens * op.shape.heads;
    const Tiling<kPackSize<T>> half_rows(rows, (op.shape.dim - op.unrotated) / 2);
    const bool vectorised = aligned_16(op.cos, op.sin) && rows_aligned_16<T>(half_rows.width, op.x, op.y) &&
                            op.unrotated % kPackSize<T> == 0;
    launch("rope", vectorised ? rope_kernel<T, true> : rope_kernel<T, false>, half_rows.blocks(),
           kTileThreads, where, op, half_rows);
    const Tiling<kPackSize<T>> row_ends(rows, op.y.data == op.x.data ? 0 : op.unrotated);
    launch("rope", vectorised ? copy_unrotated_kernel<T, true> : copy_unrotated_kernel<T, false>,
           row_ends.blocks(), kTileThreads, where, op, row_ends);
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
