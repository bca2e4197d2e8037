#include "kernels/cpu/isa_set.hpp"
#include "kernels/cpu/loops.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {

void rope(const Rope& args, Launch /*launch*/) {
  const int64_t dim = args.shape.dim;
  const int64_t half = (dim - args.unrotated) / 2;
  const float direction = args.inverse ? -1.0F : 1.0F;
  with_type(args.dtype, [&]<typename T>() {
    for_each_row(args.shape.tokens, args.shape.heads * args.shape.dim, [&](int64_t token) {
      const float* cosines = args.cos + token % args.seq_len * half;
      const float* sines = args.sin + token % args.seq_len * half;
      const T* x = static_cast<const T*>(args.x.data) + token * args.x.stride;
      T* y = static_cast<T*>(args.y.data) + token * args.y.stride;
      for (int64_t head = 0; head < args.shape.heads; ++head, x += dim, y += dim) {
        for_each_vector(half, [=](int64_t i, int64_t n) {
          const Vec a = load(x + i, n);
          const Vec b = load(x + half + i, n);
          const Vec cos = load(cosines + i, n);
          const Vec sin = load(sines + i, n) * direction;
          store(y + i, a * cos - b * sin, n);
          store(y + half + i, b * cos + a * sin, n);
        });
        if (args.unrotated > 0 && y != x)
          __builtin_memcpy(y + 2 * half, x + 2 * half, args.unrotated * sizeof(T));
      }
    });
  });
}

void add_bf16(int64_t count, const void* addend, float* total) {
  for_each_span(count, 1, [=](int64_t first, int64_t length) {
    const Bf16* from = static_cast<const Bf16*>(addend) + first;
    float* to = total + first;
    for_each_vector(length,
                    [=](int64_t i, int64_t n) { store(to + i, load(to + i, n) + load(from + i, n), n); });
  });
}

void fill_weights(const FillWeights& args, Launch /*launch*/) {
  with_type(args.dtype, [&]<typename T>() {
    for_each_span(args.count, 1, [args](int64_t first, int64_t length) {
      T* out = static_cast<T*>(args.out);
      for (int64_t i = first; i < first + length; ++i) {
        assign(out[i], seeded_weight(args.key, args.first_index + i, args.stddev));
      }
    });
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
