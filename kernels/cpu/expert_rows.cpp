#include "kernels/cpu/isa_set.hpp"
#include "kernels/cpu/loops.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {

void dispatch(const Dispatch& args, Launch /*launch*/) {
  const int64_t width = args.hidden_size;
  if (width == 0) return;
  with_type(args.dtype, [&]<typename T>() {
    for_each_row(args.tokens, args.top_k * width, [&](int64_t token) {
      const T* x = static_cast<const T*>(args.x) + token * width;
      for (int64_t j = 0; j < args.top_k; ++j) {
        __builtin_memcpy(static_cast<T*>(args.y) + args.rows[token * args.top_k + j] * width, x,
                         width * sizeof(T));
      }
    });
  });
}

void combine(const Combine& args, Launch /*launch*/) {
  const int64_t width = args.hidden_size;
  with_type(args.dtype, [&]<typename T>() {
    for_each_row(args.tokens, args.top_k * width, [&](int64_t token) {
      const T* x = static_cast<const T*>(args.x);
      const int32_t* rows = args.rows + token * args.top_k;
      T* y = static_cast<T*>(args.y) + token * width;
      for_each_vector(width, [=, top_k = args.top_k, accumulates = args.accumulates](int64_t i, int64_t n) {
        Vec sum{};
        for (int64_t j = 0; j < top_k; ++j) sum += load(x + rows[j] * width + i, n);
        store(y + i, accumulates ? load(y + i, n) + sum : sum, n);
      });
    });
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
