// The threads of the first token of each run of equal ids sum the whole run, in the order given. So each
// element of the table has one writer, and no atomics are needed.
#include "kernels/gpu/tiling.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

// A frequent token makes a long run, which one load at a time would walk at the pace of memory latency.
constexpr int kRowsInFlight = 4;

template <typename T, typename Grad, bool kWide, int N = kPackSize<Grad>>
__global__ void __launch_bounds__(kTileThreads) add_runs(EmbeddingBackward op, Tiling<N> tiling) {
  tiling.template for_each_slice<kWide>([&](int64_t run_start, const Slice<N, kWide>& slice) {
    const int64_t id = op.sorted_ids[run_start];
    if (id == op.padding_id || (run_start > 0 && op.sorted_ids[run_start - 1] == id)) return;
    const auto in_run = [&](int64_t token) { return token < op.tokens && op.sorted_ids[token] == id; };

    Grad* table_row = static_cast<Grad*>(op.table_grad) + id * op.width;
    const auto before = slice.load(table_row);
    Floats<N> sum{};
    for (int64_t first = run_start; in_run(first); first += kRowsInFlight) {
      int64_t positions[kRowsInFlight];
#pragma unroll
      for (int k = 0; k < kRowsInFlight; ++k) positions[k] = in_run(first + k) ? op.positions[first + k] : -1;
      Pack<T, N> rows[kRowsInFlight]{};
#pragma unroll
      for (int k = 0; k < kRowsInFlight; ++k) {
        if (positions[k] >= 0) rows[k] = slice.load(static_cast<const T*>(op.dy) + positions[k] * op.width);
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

template <typename T, typename Grad>
void launch_runs(const EmbeddingBackward& op, Launch where) {
  const Tiling<kPackSize<Grad>> tiling(op.tokens, op.width);
  const bool wide = aligned_16(op.dy, op.table_grad) && op.width % kPackSize<Grad> == 0;
  launch("embedding_backward", wide ? add_runs<T, Grad, true> : add_runs<T, Grad, false>, tiling.blocks(),
         kTileThreads, where, op, tiling);
}

}  // namespace

void embedding_backward(const EmbeddingBackward& op, Launch where) {
  if (op.dtype == DType::f32) {
    launch_runs<float, float>(op, where);
  } else {
    with_storage(op.grad_dtype, [&](auto storage) { launch_runs<Bf16, decltype(storage)>(op, where); });
  }
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
