// The threads of the first token of each run of equal ids sum the whole run, in the order given. So each
// element of the table has one writer, and no atomics are needed.
#include "kernels/gpu/tiling.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

// A frequent token makes a long run, which one load at a time would walk at the pace of memory latency.
constexpr int kRowsInFlight = 4;

template <typename T, typename Grad, bool kVectorised, int N = kPackSize<Grad>>
__global__ void __launch_bounds__(kTileThreads)
    embedding_backward_kernel(EmbeddingBackward op, Tiling<N> tiling) {
  tiling.template for_each_slice<kVectorised>([&](int64_t run_start, const Slice<N, kVectorised>& slice) {
    const int64_t id = op.sorted_ids[run_start];
    if (id == op.padding_id || (run_start > 0 && op.sorted_ids[run_start - 1] == id)) return;
    const auto in_run = [&](int64_t token) { return token < op.tokens && op.sorted_ids[token] == id; };

    Grad* table_row = static_cast<Grad*>(op.table_grad) + id * op.hidden_size;
    const auto before = slice.load(table_row);
    Floats<N> sum{};
    for (int64_t first = run_start; in_run(first); first += kRowsInFlight) {
      int64_t positions[kRowsInFlight];
#pragma unroll
      for (int k = 0; k < kRowsInFlight; ++k) positions[k] = in_run(first + k) ? op.positions[first + k] : -1;
      Pack<T, N> rows[kRowsInFlight]{};
#pragma unroll
      for (int k = 0; k < kRowsInFlight; ++k) {
        if (positions[k] >= 0)
          rows[k] = slice.load(static_cast<const T*>(op.dy) + positions[k] * op.hidden_size);
      }
#pragma unroll
      for (int k = 0; k < kRowsInFlight; ++k) {
        for (int i = 0; i < N; ++i) sum[i] += rows[k][i];
      }
    }
    for (int i = 0; i < N; ++i) sum[i] += before[i];
    slice.store(table_row, sum);
  });
}

}  // namespace

void embedding_backward(const EmbeddingBackward& op, Launch where) {
  with_types(op.dtype, op.grad_dtype, [&]<typename T, typename Grad>() {
    const Tiling<kPackSize<Grad>> tiling(op.tokens, op.hidden_size);
    const bool vectorised = aligned_16(op.dy, op.table_grad) && op.hidden_size % kPackSize<Grad> == 0;
    launch("embedding_backward",
           vectorised ? embedding_backward_kernel<T, Grad, true> : embedding_backward_kernel<T, Grad, false>,
           tiling.blocks(), kTileThreads, where, op, tiling);
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
