// The small GEMMs inside attention: on vector registers or, for bf16 where the CPU has it, on AMX.
#pragma once

#include "kernels/cpu/amx.hpp"
#include "kernels/cpu/register_block.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {

inline constexpr int64_t kTile = 64;
inline constexpr int64_t kTileArea = kTile * kTile;

template <typename T>
inline constexpr bool kUsesAmx = kHasAmx && Packing<T>::kPerWord == 2;

/// Scores are made for this many keys at a time, so that they stay in the first-level cache.
inline constexpr int64_t kStrip = kHasAmx ? 32 : 16;

/// c[rows, columns] (+)= a[rows, depth] b[depth, columns], all dense. `depth` counts words. The other two
/// sizes are multiples of 16, and on AMX so is that.
struct TileGemm {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  const Word* a;
  const Word* b;
  float* c;
};

/// The columns from `column` on, kVectors wide.
template <typename T, int kRows, int kVectors, bool kAccumulates>
__attribute__((noinline)) void multiply_panel(const TileGemm& given, int64_t column) {
  const TileGemm p = given;
  for (int64_t row = 0; row < p.rows; row += kRows) {
    multiply_block<T, kRows, kVectors, kAccumulates>({p.a + row * p.depth, p.depth, 1},
                                                     {p.b + column, kLanes, p.columns}, p.depth,
                                                     p.c + row * p.columns + column, p.columns);
  }
}

template <typename T, bool kAccumulates>
void multiply_tile(const TileGemm& p) {
  int64_t column = 0;
  if constexpr (kUsesAmx<T>) {
    multiply_on_amx(p.rows, p.columns, p.depth, p.a, p.b, p.c, kAccumulates);
  } else if constexpr (kLanes == 16) {  // 32 registers
    for (; column + 4 * kLanes <= p.columns; column += 4 * kLanes)
      multiply_panel<T, 4, 4, kAccumulates>(p, column);
    for (; column + 2 * kLanes <= p.columns; column += 2 * kLanes)
      multiply_panel<T, 8, 2, kAccumulates>(p, column);
    if (column < p.columns) multiply_panel<T, 8, 1, kAccumulates>(p, column);
  } else {
    for (; column + 3 * kLanes <= p.columns; column += 3 * kLanes)
      multiply_panel<T, 4, 3, kAccumulates>(p, column);
    if (column + 2 * kLanes <= p.columns) {
      multiply_panel<T, 4, 2, kAccumulates>(p, column);
    } else if (column < p.columns) {
      multiply_panel<T, 8, 1, kAccumulates>(p, column);
    }
  }
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
