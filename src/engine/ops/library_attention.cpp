// Chooses how LibTorch's attention is called, so that each vendor gets its fastest kernels.
#include <ATen/Context.h>
#include <ATen/ops/full.h>
#include <ATen/ops/randn.h>
#include <torch/headeronly/version.h>

#include <cmath>
#include <map>
#include <set>

#include "accelbench/error.hpp"
#include "core/text.hpp"
#include "engine/ops/attention_runner.hpp"
#include "engine/ops/sdpa.hpp"
#include "engine/timing.hpp"

namespace accelbench {
namespace {

/// Keeps LibTorch's reasons for turning a back end down.
struct RefusalCollector final : c10::WarningHandler {
  void process(const c10::Warning& warning) override {
    reasons += " " + std::string(trimmed(warning.msg().substr(0, warning.msg().find(" (Triggered"))));
  }
  std::string reasons;
};

void enable_only(AttentionKernel wanted) {
  const auto is_enabled = [&](AttentionKernel kernel) {
    return wanted == kernel || wanted == AttentionKernel::automatic;
  };
  at::globalContext().setSDPUseFlash(is_enabled(AttentionKernel::flash));
  at::globalContext().setSDPUseMemEfficient(is_enabled(AttentionKernel::efficient));
  at::globalContext().setSDPUseCuDNN(is_enabled(AttentionKernel::cudnn));
  at::globalContext().setSDPUseMath(is_enabled(AttentionKernel::math));
  // Left on, it is the last resort, and throws before LibTorch says why the others cannot serve.
  at::globalContext().setSDPUseOverrideable(false);
}

Tensor window_mask(int64_t seq_len, int64_t window, const at::TensorOptions& options) {
  const Tensor hidden = at::full({seq_len, seq_len}, -INFINITY, options);
  return hidden.triu(1).add_(hidden.tril(-window));
}

/// Random operands, laid out as the model's are.
Attention trial_attention(const Job& job, const at::TensorOptions& options) {
  const ModelConfig& model = job.model.config;
  const Tensor qkv =
      at::randn({job.batch_size, job.seq_len, model.heads + 2 * model.kv_heads, model.head_dim}, options);
  const std::vector<Tensor> parts = qkv.split_with_sizes({model.heads, model.kv_heads, model.kv_heads}, 2);
  return {.q = parts[0], .k = parts[1], .v = parts[2]};
}

struct SdpaChoice {
  Sdpa sdpa;
  AttentionKernel back_end;
};

/// Infinite if the back end fails, so that the other layout is taken.
double seconds_for(const Sdpa& sdpa, Attention trial) {
  const AttentionGradients gradients{trial.q.contiguous(), trial.q.clone(), trial.k.clone(), trial.v.clone()};
  try {
    return median_seconds(trial.q.device(), [&] {
      sdpa.forward(trial);
      Sdpa::backward(trial, gradients);
    });
  } catch (const c10::Error&) {
    return INFINITY;
  }
}

SdpaChoice choose_sdpa(const Job& job, int64_t window, const at::TensorOptions& options) {
  const Execution& wanted = job.execution;
  const Attention trial = trial_attention(job, options);
  const bool has_groups = job.model.config.heads > job.model.config.kv_heads;
  const Tensor mask = window < job.seq_len ? window_mask(job.seq_len, window, options) : Tensor();

  std::vector<SdpaChoice> usable;
  RefusalCollector refusals;
  for (const bool repeats : {false, true}) {
    const bool is_ruled_out = wanted.kv_heads == (repeats ? KvHeads::grouped : KvHeads::repeated);
    if (has_groups ? is_ruled_out : repeats) continue;
    const Sdpa sdpa{.is_causal = !mask.defined(), .mask = mask, .repeats_kv_heads = repeats};
    const c10::WarningUtils::WarningHandlerGuard collecting(&refusals);
    try {
      usable.push_back({sdpa, sdpa.back_end(trial)});
    } catch (const c10::Error&) {
      continue;
    }
  }
  if (usable.empty()) {
    throw BadInput(concat("--attention ", name_of(wanted.attention),
                          " cannot serve this model and precision on this device; leave the option out.",
                          refusals.reasons));
  }
  const SdpaChoice& grouped = usable.front();
  const SdpaChoice& repeated = usable.back();
  if (usable.size() == 1 || repeated.back_end == AttentionKernel::math) return grouped;
  if (grouped.back_end == AttentionKernel::math) return repeated;
  // A choice by the clock could differ between two runs, and on a CPU copies never pay.
  if (wanted.deterministic || options.device().is_cpu()) return grouped;
  return seconds_for(repeated.sdpa, trial) < seconds_for(grouped.sdpa, trial) ? repeated : grouped;
}

class LibraryAttention final : public AttentionRunner {
 public:
  LibraryAttention(const Job& job, const at::TensorOptions& options) {
    enable_only(job.execution.attention);
    for (int64_t layer = 0; layer < job.model.config.layers; ++layer) {
      const int64_t window = job.window(layer);
      if (by_window_.contains(window)) continue;
      const SdpaChoice choice = choose_sdpa(job, window, options);
      by_window_[window] = choice.sdpa;
      kernels_.insert(name_of(choice.back_end));
      layouts_.insert(name_of(choice.sdpa.repeats_kv_heads ? KvHeads::repeated : KvHeads::grouped));
    }
  }

  void forward(Attention& op) override { by_window_.at(op.window).forward(op); }
  void backward(Attention& op, const AttentionGradients& gradients) override {
    Sdpa::backward(op, gradients);
  }
  std::string kernel_name() const override { return join({kernels_.begin(), kernels_.end()}, "+"); }
  std::string kv_heads_name() const override { return join({layouts_.begin(), layouts_.end()}, "+"); }

 private:
  std::map<int64_t, Sdpa> by_window_;
  std::set<std::string> kernels_;
  std::set<std::string> layouts_;
};

}  // namespace

std::unique_ptr<AttentionRunner> library_attention(const Job& job, const at::TensorOptions& activations,
                                                   Warnings& warnings) {
  auto attention = std::make_unique<LibraryAttention>(job, activations);
  if (contains(attention->kernel_name(), name_of(AttentionKernel::math))) {
    warnings.add(
        "ATTENTION USES THE QUADRATIC BACK END (math): its speed and memory are far from the device's best. "
        "--attention flash says why that one cannot serve");
  }
  const bool has_equal_heads =
      job.model.config.heads == job.model.config.kv_heads || job.execution.kv_heads == KvHeads::repeated;
  if (job.execution.deterministic && has_equal_heads && !activations.device().is_cpu() &&
      at::Context::hasROCM() && std::pair(TORCH_VERSION_MAJOR, TORCH_VERSION_MINOR) < std::pair(2, 13)) {
    warnings.add(
        "reruns may differ in spite of --deterministic: before LibTorch 2.13, ROCm's attention for ungrouped "
        "heads sums in no fixed order");
  }
  return attention;
}

}  // namespace accelbench
