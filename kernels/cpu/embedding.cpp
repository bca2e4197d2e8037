#include "kernels/cpu/isa_set.hpp"
#include "kernels/cpu/loops.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {

void embedding_backward(const EmbeddingBackward& args, Launch /*launch*/) {
  with_types(args.dtype, args.grad_dtype, [&]<typename T, typename Grad>() {
    // The first of a run of equal ids sums the whole run, so no two threads write one row.
    for_each_row(args.tokens, args.hidden_size, [&](int64_t first) {
      const int64_t id = args.sorted_ids[first];
      if (id == args.padding_id || (first > 0 && args.sorted_ids[first - 1] == id)) return;
      int64_t end = first + 1;
      while (end < args.tokens && args.sorted_ids[end] == id) ++end;

      const T* dy = static_cast<const T*>(args.dy);
      Grad* row = static_cast<Grad*>(args.table_grad) + id * args.hidden_size;
      for_each_vector(args.hidden_size, [&](int64_t i, int64_t n) {
        Vec sum{};
        for (int64_t k = first; k < end; ++k) sum += load(dy + args.positions[k] * args.hidden_size + i, n);
        store(row + i, load(row + i, n) + sum, n);
      });
    });
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
