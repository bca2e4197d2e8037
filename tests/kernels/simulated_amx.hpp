// kernels/cpu/amx_instructions.hpp in plain C++, as Intel's manual defines each instruction. Like the
// hardware, it traps on a tile that has not been configured, and on shapes that do not fit together.
#pragma once

#include "kernels/element.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA::tile {

struct alignas(64) Configuration {
  uint8_t palette;
  uint8_t reserved[15];
  uint16_t row_bytes[16];
  uint8_t rows[16];
};

struct Unit {
  Configuration shapes;
  uint32_t words[8][16][16];
};

inline Unit& unit() {
  static thread_local Unit own;
  return own;
}

inline int rows_of(int tile) {
  if (unit().shapes.palette != 1 || unit().shapes.rows[tile] == 0) __builtin_trap();
  return unit().shapes.rows[tile];
}

inline void configure(const Configuration& configuration) { unit() = {configuration}; }
inline void release() { unit() = {}; }

template <int kTile>
void zero() {
  __builtin_memset(unit().words[kTile], 0, rows_of(kTile) * sizeof unit().words[kTile][0]);
}

template <int kTile>
void load(const void* from, int64_t stride_bytes) {
  for (int row = 0; row < rows_of(kTile); ++row)
    __builtin_memcpy(unit().words[kTile][row], static_cast<const char*>(from) + row * stride_bytes,
                     unit().shapes.row_bytes[kTile]);
}

template <int kTile>
void store(void* to, int64_t stride_bytes) {
  for (int row = 0; row < rows_of(kTile); ++row)
    __builtin_memcpy(static_cast<char*>(to) + row * stride_bytes, unit().words[kTile][row],
                     unit().shapes.row_bytes[kTile]);
}

template <int kSums, int kLeft, int kRight>
void add_product() {
  Unit& u = unit();
  const int rows = rows_of(kSums);
  const int depth = rows_of(kRight);
  if (rows_of(kLeft) != rows || u.shapes.row_bytes[kLeft] != 4 * depth ||
      u.shapes.row_bytes[kRight] != u.shapes.row_bytes[kSums])
    __builtin_trap();
  for (int m = 0; m < rows; ++m) {
    for (int k = 0; k < depth; ++k) {
      for (int n = 0; n < u.shapes.row_bytes[kSums] / 4; ++n) {
        const uint32_t a = u.words[kLeft][m][k];
        const uint32_t b = u.words[kRight][k][n];
        const float pair = same_bits<float>(a << 16) * same_bits<float>(b << 16) +
                           same_bits<float>(a & 0xffff0000) * same_bits<float>(b & 0xffff0000);
        u.words[kSums][m][n] = same_bits<uint32_t>(same_bits<float>(u.words[kSums][m][n]) + pair);
      }
    }
  }
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA::tile
