// The few elements that a thread moves at once, in their storage type and as fp32.
#pragma once

#include <cstdint>

#include "kernels/element.hpp"
#include "kernels/gpu/vendor.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {

/// The elements in 16 bytes.
template <typename T>
inline constexpr int kPackSize = 16 / sizeof(T);

template <int N>
struct Floats {
  float values[N];

  __device__ __forceinline__ float& operator[](int i) { return values[i]; }
  __device__ __forceinline__ float operator[](int i) const { return values[i]; }
};

/// N elements as they lie in memory. Whole words keep two bf16 values in one register.
template <typename T, int N = kPackSize<T>>
struct alignas(N == 1 ? 4 : (N * sizeof(T) < 16 ? N * sizeof(T) : 16)) Pack {
  static constexpr bool kIsFloat = sizeof(T) == sizeof(float);
  static constexpr int kWords = kIsFloat ? N : (N + 1) / 2;
  static constexpr int kToHighHalf = N == 1 ? 0 : 1;  // a lone bf16 value fills both halves of its word

  uint32_t words[kWords];

  __device__ __forceinline__ static Pack rounded(const Floats<N>& values) {
    Pack pack;
    for (int word = 0; word < kWords; ++word) {
      if constexpr (kIsFloat) {
        pack.words[word] = same_bits<uint32_t>(values[word]);
      } else {
        pack.words[word] = round_to_bf16_pair(values[2 * word], values[2 * word + kToHighHalf]);
      }
    }
    return pack;
  }

  __device__ __forceinline__ static Pack from_elements(const T (&elements)[N]) {
    Pack pack;
    for (int word = 0; word < kWords; ++word) {
      if constexpr (kIsFloat) {
        pack.words[word] = same_bits<uint32_t>(elements[word]);
      } else {
        pack.words[word] = elements[2 * word].bits | uint32_t{elements[2 * word + kToHighHalf].bits} << 16;
      }
    }
    return pack;
  }

  __device__ __forceinline__ T element(int i) const {
    if constexpr (kIsFloat) {
      return same_bits<float>(words[i]);
    } else {
      return Bf16{static_cast<uint16_t>(words[i / 2] >> (i % 2 * 16))};
    }
  }

  __device__ __forceinline__ float operator[](int i) const {
    if constexpr (kIsFloat) {
      return same_bits<float>(words[i]);
    } else {
      return same_bits<float>(i % 2 == 0 ? words[i / 2] << 16 : words[i / 2] & 0xffff0000U);
    }
  }
};

/// An array cut at 16-byte boundaries: whole packs, and fewer than two packs of loose elements at its ends.
template <typename T>
struct AlignedSplit {
  int64_t head;
  int64_t packs;
  int64_t loose;

  __device__ __forceinline__ AlignedSplit(const T* data, int64_t count) {
    const auto to_boundary = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(data) % 16 / sizeof(T));
    head = to_boundary < count ? to_boundary : count;
    packs = (count - head) / kPackSize<T>;
    loose = count - packs * kPackSize<T>;
  }

  __device__ __forceinline__ int64_t pack_start(int64_t pack) const { return head + pack * kPackSize<T>; }
  __device__ __forceinline__ int64_t loose_index(int64_t i) const {
    return i < head ? i : i + packs * kPackSize<T>;
  }
};

}  // namespace accelbench::kernels::ACCELBENCH_GPU
