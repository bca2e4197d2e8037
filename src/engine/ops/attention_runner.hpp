// Attention, from LibTorch on any device or from our own kernels on the CPU.
#pragma once

#include "bench/ranks/ranks.hpp"
#include "data/training_data.hpp"
#include "engine/ops/ragged_sdpa.hpp"
#include "engine/runtime.hpp"
#include "util/log.hpp"

namespace accelbench {

/// As it stands, it leaves the choice of a back end to LibTorch at each call.
struct AttentionRunner {
  virtual ~AttentionRunner() = default;

  virtual void forward(Attention& op) {
    op.is_ragged() ? RaggedSdpa().forward(op) : Sdpa::of({}, op).forward(op);
  }
  virtual void backward(AttentionBackward& op) {
    op.is_ragged() ? RaggedSdpa().backward(op) : Sdpa::backward(op);
  }
  void forward_and_backward(AttentionBackward& op) {
    forward(op);
    backward(op);
  }

  /// What it really uses. Where layers differ, the names are joined by "+".
  std::string kernel_name = name_of(AttentionKernel::automatic);
  std::string kv_heads_name = name_of(KvHeads::grouped);
  std::string ragged_name;     ///< for sequences of different lengths
  bool wants_padding = false;  ///< it is slow on those, or has not been checked on them
};

/// Ours on a CPU, unless the job asks for LibTorch's. For that it settles the back end and the layout of
/// heads for each window, on a GPU by checking and timing each that the job allows. All ranks call it. Throws
/// BadInput if what the job asks for cannot be had, and RunFailed if it does not work.
std::unique_ptr<AttentionRunner> choose_attention(const Job& job, const Runtime& runtime, Ranks& ranks,
                                                  Warnings& warnings, const SampleRange& samples = {});

/// Its results get room for `most_tokens` at once, so that they never move.
std::unique_ptr<AttentionRunner> tiled_attention(const kernels::CpuKernelSet& kernels,
                                                 int64_t most_tokens = 0);

}  // namespace accelbench
