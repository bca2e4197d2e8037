// The CPU kernels: one build for each instruction set, chosen at run time. They run on OpenMP's threads.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/kernel_set.hpp"

namespace accelbench::kernels {

/// Causal grouped-query attention within each sequence: out = softmax(q k^T / sqrt(head_dim)) v.
/// Query i sees keys i - window + 1 to i, and query head h uses key/value head h / (heads / kv_heads).
struct Attention {
  DType dtype;
  int64_t sequences;
  const int64_t* starts;  ///< [sequences + 1]: each one's first token, from 0, and then the number of tokens
  int64_t heads;
  int64_t kv_heads;
  int64_t head_dim;  ///< even
  int64_t window;    ///< the longest length or more for full attention
  Rows q;            ///< [tokens, heads, head_dim]
  Rows k;            ///< [tokens, kv_heads, head_dim]
  Rows v;
  Rows out;          ///< as q; the forward pass overwrites it and the backward pass reads it
  float* log2_sums;  ///< [heads, tokens]: log2 of the softmax denominators; used as `out` is
};

/// Overwrites dq, dk and dv. The order of summation depends on the number of threads.
struct AttentionGradients {
  Rows d_out;
  Rows dq;
  Rows dk;
  Rows dv;
};

/// A matrix whose element (i, j) is at data[i * stride + j] or, if `is_transposed`, at data[j * stride + i].
struct MatrixView {
  const void* data;
  int64_t stride;
  bool is_transposed;
};

/// out = left right + bias, or out += left right. Sums are fp32 throughout, and their order does not depend
/// on the number of threads.
struct Gemm {
  DType dtype;
  DType out_dtype;  ///< f32, or bf16 when dtype is
  int64_t rows;
  int64_t columns;
  int64_t depth;     ///< 1 or more
  MatrixView left;   ///< [rows, depth]
  MatrixView right;  ///< [depth, columns]
  const void* bias;  ///< [columns] of dtype, or null
  Rows out;
  bool accumulate;
};

/// The common set, and what a GPU takes from its vendor's libraries instead.
struct CpuKernelSet : KernelSet {
  void (*attention_forward)(const Attention&);
  void (*attention_backward)(const Attention&, const AttentionGradients&);
  void (*gemm)(const Gemm&);
  /// total[i] += addend[i], from bf16 to fp32.
  void (*add_bf16)(int64_t count, const void* addend, float* total);
  bool has_bf16_instructions;
  /// Whether `gemm` is the better choice. LibTorch's has AMX, and the vectors of other architectures.
  bool prefers_own_gemm;
};

/// The sets that this CPU can run, fastest first. Never empty.
std::vector<const CpuKernelSet*> runnable_cpu_kernels();

void set_cpu_threads(int threads);

}  // namespace accelbench::kernels
