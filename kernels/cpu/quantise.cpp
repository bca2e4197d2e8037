#include "kernels/cpu/isa_set.hpp"
#include "kernels/cpu/loops.hpp"
#include "kernels/fp8.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {
namespace {

constexpr int64_t kSide = 64;

/// NaN if there is one.
template <typename T>
float largest_magnitude(const T* x, int64_t count) {
  uint32_t partials[kReductionParts];
  for_each_task(kReductionParts, [=, &partials](int64_t part) {
    const int64_t end = count * (part + 1) / kReductionParts;
    uint32_t largest = 0;
    for (int64_t i = count * part / kReductionParts; i < end; ++i) {
      const uint32_t bits = magnitude_bits(to_float(x[i]));
      largest = bits > largest ? bits : largest;
    }
    partials[part] = largest;
  });
  uint32_t largest = 0;
  for (const uint32_t bits : partials) largest = bits > largest ? bits : largest;
  return same_bits<float>(largest);
}

template <typename T>
void round_tile(const Quantise args, const Fp8Encoding encoding, int64_t top, int64_t left) {
  const int64_t rows = least(kSide, args.rows - top);
  const int64_t columns = least(kSide, args.columns - left);
  const float factor = 1.0F / *args.scale;
  uint8_t codes[kSide][kSide];
  for (int64_t r = 0; r < rows; ++r) {
    const int64_t start = (top + r) * args.columns + left;
    const T* x = static_cast<const T*>(args.x) + start;
    for (int64_t c = 0; c < columns; ++c)
      codes[r][c] = static_cast<uint8_t>(to_fp8(as_bf16(x[c]) * factor, encoding));
    if (args.plain != nullptr) __builtin_memcpy(static_cast<uint8_t*>(args.plain) + start, codes[r], columns);
  }
  if (args.transposed == nullptr) return;
  for (int64_t c = 0; c < columns; ++c) {
    uint8_t* out = static_cast<uint8_t*>(args.transposed) + (left + c) * args.rows + top;
    for (int64_t r = 0; r < rows; ++r) out[r] = codes[r][c];
  }
}

}  // namespace

void quantise(const Quantise& args, Launch /*launch*/) {
  const Fp8Encoding encoding = encoding_of(args.format);
  const int64_t tiles_across = divide_up(args.columns, kSide);
  with_type(args.dtype, [&]<typename T>() {
    *args.scale =
        fp8_scale(largest_magnitude(static_cast<const T*>(args.x), args.rows * args.columns), encoding.limit);
    for_each_row(divide_up(args.rows, kSide) * tiles_across, kSide * kSide, [&](int64_t tile) {
      round_tile<T>(args, encoding, tile / tiles_across * kSide, tile % tiles_across * kSide);
    });
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
