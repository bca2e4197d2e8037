// Attention, from LibTorch on any device or from our own kernels on the CPU.
#pragma once

#include <memory>
#include <string>

#include "bench/ranks/ranks.hpp"
#include "engine/ops/ops.hpp"
#include "job/job.hpp"
#include "kernels/cpu/cpu_kernels.hpp"
#include "util/log.hpp"

namespace accelbench {

class AttentionRunner {
 public:
  virtual ~AttentionRunner() = default;

  virtual void forward(Attention& op) = 0;
  virtual void backward(AttentionBackward& op) = 0;
  void forward_and_backward(AttentionBackward& op) {
    forward(op);
    backward(op);
  }

  /// What it really uses. Where layers differ, the names are joined by "+".
  virtual std::string kernel_name() const = 0;
  virtual std::string kv_heads_name() const = 0;
};

/// Settles the back end and the layout of heads for each of the job's windows. On a GPU it checks and times
/// each that the job allows. All ranks call it. Throws BadInput if what the job asks for cannot be had, and
/// RunFailed if it does not work.
std::unique_ptr<AttentionRunner> library_attention(const Job& job, const at::TensorOptions& activations,
                                                   Ranks& ranks, Warnings& warnings);

/// Whichever back end LibTorch chooses for each call.
std::unique_ptr<AttentionRunner> default_attention();

std::unique_ptr<AttentionRunner> tiled_attention(const kernels::CpuKernelSet& kernels);

}  // namespace accelbench
