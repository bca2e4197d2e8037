// How threads divide a row. A group of adjacent threads covers a tile of size * N columns, and each thread
// takes a slice of N columns of it.
#pragma once

#include <cstdint>

#include "kernels/gpu/pack.cuh"
#include "kernels/kernel_set.hpp"

namespace accelbench::kernels::ACCELBENCH_GPU {

/// This thread's place in a block that is cut into groups of `size`, a power of two.
struct ThreadGroup {
  int size;
  int rank;   ///< of this thread in its group
  int index;  ///< of its group in the block
  int per_block;

  __device__ __forceinline__ explicit ThreadGroup(int group_size)
      : size(group_size),
        rank(static_cast<int>(threadIdx.x % group_size)),
        index(static_cast<int>(threadIdx.x / group_size)),
        per_block(static_cast<int>(blockDim.x / group_size)) {}
};

/// A vectorised slice is N adjacent columns, moved as one vector; it needs aligned rows of whole packs. A
/// scalar slice interleaves with its group's, so that single elements still coalesce; it takes any row.
/// Columns past the row's end load as zero and are not stored.
template <int N, bool kVectorised>
class Slice {
 public:
  __device__ __forceinline__ Slice(const ThreadGroup& group, int64_t tile, int64_t width)
      : first_(tile * group.size * N + group.rank * (kVectorised ? N : 1)),
        step_(kVectorised ? 1 : group.size) {
    const int64_t left = width - first_;
    room_ = left <= 0 ? 0 : static_cast<int>(left < N * step_ ? left : N * step_);
  }

  __device__ __forceinline__ bool empty() const { return room_ == 0; }
  __device__ __forceinline__ int64_t column(int i) const { return first_ + i * step_; }

  template <typename T>
  __device__ __forceinline__ Pack<T, N> load(const T* row) const {
    if constexpr (kVectorised) {
      Pack<T, N> pack{};
      if (!empty()) pack = vector_at<const Pack<T, N>>(row + first_);
      return pack;
    } else {
      // Past the end it reads the first column again: with no branch between them, the loads overlap.
      T elements[N]{};
      if (!empty()) {
        for (int i = 0; i < N; ++i) {
          const T element = (row + first_)[i * step_ < room_ ? i * step_ : 0];
          elements[i] = i * step_ < room_ ? element : T{};
        }
      }
      return Pack<T, N>::from_elements(elements);
    }
  }

  template <typename T>
  __device__ __forceinline__ void store(T* row, const Pack<T, N>& pack) const {
    if constexpr (kVectorised) {
      if (!empty()) vector_at<Pack<T, N>>(row + first_) = pack;
    } else {
      for (int i = 0; i < N; ++i) {
        if (i * step_ < room_) (row + first_)[i * step_] = pack.element(i);
      }
    }
  }

  template <typename T>
  __device__ __forceinline__ void store(T* row, const Floats<N>& values) const {
    store(row, Pack<T, N>::rounded(values));
  }

 private:
  int64_t first_;
  int step_;
  int room_;  ///< the columns from first_ to the end of the row or of the slice
};

struct Division {
  int64_t quotient;
  int64_t remainder;
};

/// GPUs divide in software, and several times faster in 32 bits.
__device__ __forceinline__ Division divide(int64_t dividend, int64_t divisor) {
  const auto top = static_cast<uint64_t>(dividend);
  const auto bottom = static_cast<uint64_t>(divisor);
  const bool small = (top | bottom) >> 32 == 0;
  const auto quotient =
      static_cast<int64_t>(small ? static_cast<uint32_t>(top) / static_cast<uint32_t>(bottom) : top / bottom);
  return {quotient, dividend - quotient * divisor};
}

/// Row number `row` of a RowShape, counting every head of every token.
struct RowPlace {
  int64_t token;
  int64_t offset_in_token;

  __device__ __forceinline__ RowPlace(const RowShape& shape, int64_t row) {
    const Division division = divide(row, shape.heads);
    token = division.quotient;
    offset_in_token = division.remainder * shape.dim;
  }

  template <typename T>
  __device__ __forceinline__ T* in(const Rows& operand) const {
    return static_cast<T*>(operand.data) + token * operand.stride + offset_in_token;
  }
};

}  // namespace accelbench::kernels::ACCELBENCH_GPU
