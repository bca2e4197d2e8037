// A GEMM of bf16 tiles on AMX. ACCELBENCH_AMX names the header of its instructions: the tests have a
// simulated one.
#pragma once

#include "kernels/cpu/register_block.hpp"

#ifdef ACCELBENCH_AMX
#include ACCELBENCH_AMX
#endif

namespace accelbench::kernels::ACCELBENCH_ISA {

/// c[rows, columns] (+)= a[rows, depth] b[depth, columns], all dense, with sizes that are multiples of 16.
void multiply_on_amx(int64_t rows, int64_t columns, int64_t depth, const Word* a, const Word* b, float* c,
                     bool accumulate);

#ifdef ACCELBENCH_AMX

inline constexpr bool kHasAmx = true;

/// Makes the calling thread's eight tiles 16 by 16 words, for as long as it lives. LibTorch shapes them
/// otherwise.
struct TileUnit {
  TileUnit() { tile::configure({1, {}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}}); }
  ~TileUnit() { tile::release(); }
};

/// Sums lie in tiles 0 to 3, the left operand in 4 and 5, and the right in 6 and 7.
template <bool kTwoDown, bool kTwoAcross>
void multiply_amx_block(int64_t columns, int64_t depth, const Word* a, const Word* b, float* c,
                        bool accumulate) {
  const int64_t stride = columns * 4;
  const auto for_each_sum = [&](const auto& visit) {
    visit.template operator()<0>(c);
    if constexpr (kTwoAcross) visit.template operator()<1>(c + 16);
    if constexpr (kTwoDown) visit.template operator()<2>(c + 16 * columns);
    if constexpr (kTwoDown && kTwoAcross) visit.template operator()<3>(c + 16 * columns + 16);
  };
  for_each_sum([&]<int kSum>(float* at) { accumulate ? tile::load<kSum>(at, stride) : tile::zero<kSum>(); });
  for (int64_t k = 0; k < depth; k += 16) {
    tile::load<4>(a + k, depth * 4);
    tile::load<6>(b + k * columns, stride);
    if constexpr (kTwoDown) tile::load<5>(a + 16 * depth + k, depth * 4);
    if constexpr (kTwoAcross) tile::load<7>(b + k * columns + 16, stride);
    for_each_sum([]<int kSum>(float* /*at*/) { tile::add_product<kSum, 4 + kSum / 2, 6 + kSum % 2>(); });
  }
  for_each_sum([&]<int kSum>(float* at) { tile::store<kSum>(at, stride); });
}

inline void multiply_on_amx(int64_t rows, int64_t columns, int64_t depth, const Word* a, const Word* b,
                            float* c, bool accumulate) {
  for (int64_t i = 0; i < rows; i += 32) {
    for (int64_t j = 0; j < columns; j += 32) {
      const bool is_wide = j + 16 < columns;
      const auto multiply =
          i + 16 < rows ? (is_wide ? multiply_amx_block<true, true> : multiply_amx_block<true, false>)
                        : (is_wide ? multiply_amx_block<false, true> : multiply_amx_block<false, false>);
      multiply(columns, depth, a + i * depth, b + j, c + i * columns + j, accumulate);
    }
  }
}

#else

inline constexpr bool kHasAmx = false;
struct TileUnit {};

#endif

}  // namespace accelbench::kernels::ACCELBENCH_ISA
