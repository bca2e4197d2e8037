// Short runs of a small model, on the CPU, with any set of kernels.
#pragma once

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>
#include <gtest/gtest.h>

#include "bench/run.hpp"
#include "engine/device_trainer.hpp"
#include "engine/model/decoder.hpp"
#include "tests/emulator/emulated_kernels.hpp"
#include "util/host.hpp"

namespace accelbench {

/// It has biases, Q/K norms, a tied head and a padding token, so that every operation is used.
inline Job small_job(Precision precision, Kernels kernels = Kernels::fused) {
  Job job{.model = find_model("tiny"),
          .seq_len = 24,
          .batch_size = 2,
          .grad_accum = 2,
          .total_steps = 8,
          .optimiser = {.lr = 3e-3, .lr_warmup = 2, .weight_decay = 0.3},
          .execution = {.precision = precision, .kernels = kernels, .threads = 1}};
  ModelSpec& model = job.model.spec;
  model.vocab_size = 31;
  model.tied_embeddings = true;
  for (LayerSpec& layer : model.layers) layer.attention.qkv_bias = layer.attention.qk_norm = true;
  model.pad_token = 3;
  return job;
}

/// A dense layer and a mixture, with all that Gemma 3 and Phi-3 add to Llama.
inline Job mixture_job(Precision precision, Kernels kernels = Kernels::fused) {
  Job job = small_job(precision, kernels);
  ModelSpec& model = job.model.spec;
  model.norm_offset = 1;
  model.scales_embeddings = true;
  model.layers[1].mlp = {.intermediate_size = 24,
                         .mixture = MixtureSpec{.experts = 5, .active_experts = 2, .aux_loss_weight = 0.1}};
  for (LayerSpec& layer : model.layers) {
    layer.norms_outputs = true;
    layer.mlp.activation = Activation::gelu_tanh;
    layer.attention.rope.unrotated = 8;
  }
  return job;
}

inline Runtime cpu_runtime(const Job& job) { return start_runtime(job.execution, host_cpu()); }

/// A GPU's kernels, attention and GEMMs, as far as a CPU has them.
inline Runtime emulated_runtime(const Job& job, int wave_width) {
  Runtime runtime = cpu_runtime(job);
  runtime.kernels = &kernels::emulated_gpu_kernels(wave_width);
  runtime.cpu_kernels = nullptr;
  runtime.gemm_mode = GemmMode::added;
  if (wave_width == 64) runtime.fp8 = kFnuzFp8;
  return runtime;
}

/// One forward and backward pass through `backend`, in which each token comes twice.
inline void train_micro_batch(const Job& job, const JobLayout& layout,
                              const std::vector<ParameterGroup>& groups, Backend& backend,
                              const Runtime& runtime) {
  FsdpUnits units(layout, groups, job.execution, {});
  const Tensor places = at::arange(job.micro_batch_tokens(), at::kLong);
  const Tensor ids = places.floor_divide(2);
  PhaseClock untimed;
  Decoder(job, units, backend, runtime)
      .train({.ids = ids,
              .targets = ids + 1,
              .losses = at::empty(ids.sizes()),
              .sorted_ids = ids,
              .sorted_from = places,
              .is_real = places.gt(2).to(at::kLong),
              .even_targets = at::full({}, 40, at::kDouble)},
             at::full({}, 0.5), untimed);
}

struct Tolerances {
  double loss;
  double grad_norm;
};

inline void expect_same_training(const RunRecord& found, const RunRecord& expected, Tolerances tolerances) {
  ASSERT_EQ(found.status, Status::complete) << found.reason;
  ASSERT_EQ(found.steps.size(), expected.steps.size());
  for (size_t step = 0; step < found.steps.size(); ++step) {
    EXPECT_NEAR(found.steps[step].loss / expected.steps[step].loss, 1, tolerances.loss) << step;
    EXPECT_NEAR(found.steps[step].grad_norm / expected.steps[step].grad_norm, 1, tolerances.grad_norm)
        << step;
  }
  EXPECT_NEAR(found.evaluations.at(0).loss / expected.evaluations.at(0).loss, 1, tolerances.loss);
}

struct Training {
  Training(Job given, const Runtime& runtime, const Mesh& mesh = {})
      : job(std::move(given)),
        data(prepare_data(job, {2, ""}, warnings)),
        trainer(device_trainer({job, data.train, nullptr, ranks, warnings}, runtime, mesh)) {}

  RunRecord run() {
    return run_training(*trainer, {.untimed_steps = job.total_steps}, data.held_out, {ranks, warnings});
  }

  recorded::Audit audit(const std::filesystem::path& reproducer = {}) {
    return trainer->audit({reproducer, Json::object()}).value();
  }

  Job job;
  Ranks ranks;
  Warnings warnings;
  TrainingData data;
  std::unique_ptr<Trainer> trainer;
};

}  // namespace accelbench
