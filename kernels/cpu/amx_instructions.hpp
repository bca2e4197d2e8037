// Intel's tile instructions. They are written out because GCC's own forms do not say that they read memory.
#pragma once

#include <cstdint>

namespace accelbench::kernels::ACCELBENCH_ISA::tile {

struct alignas(64) Configuration {
  uint8_t palette;
  uint8_t reserved[15];
  uint16_t row_bytes[16];
  uint8_t rows[16];
};

inline void configure(const Configuration& configuration) {
  asm volatile("ldtilecfg %0" ::"m"(configuration) : "memory");
}
inline void release() { asm volatile("tilerelease" ::: "memory"); }

template <int kTile>
inline void zero() {
  asm volatile("tilezero %%tmm%c0" ::"i"(kTile) : "memory");
}

template <int kTile>
inline void load(const void* from, int64_t stride_bytes) {
  asm volatile("tileloadd (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(stride_bytes), "i"(kTile) : "memory");
}

template <int kTile>
inline void store(void* to, int64_t stride_bytes) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,1)" ::"r"(to), "r"(stride_bytes), "i"(kTile) : "memory");
}

/// Sums[m, n] += the dot products of the bf16 pairs Left[m, k] and Right[k, n].
template <int kSums, int kLeft, int kRight>
inline void add_product() {
  asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(kSums), "i"(kLeft), "i"(kRight) : "memory");
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA::tile
