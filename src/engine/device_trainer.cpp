#include "engine/device_trainer.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <numeric>

#include "engine/failures.hpp"
#include "engine/gpu/gpu.hpp"
#include "engine/model/decoder.hpp"
#include "engine/model/optimiser.hpp"
#include "engine/ops/ops_stack.hpp"
#include "engine/timing.hpp"

namespace accelbench {
namespace {

/// How many steps the host may be ahead of a GPU.
constexpr int64_t kStepsInFlight = 3;

/// All that crosses between host and device in a step. The device's copy never moves, as a graph needs.
struct StepBuffers {
  StepBuffers(const Job& job, const at::TensorOptions& options)
      : tokens(at::empty({2, job.grad_accum, job.micro_batch_tokens()}, options.dtype(at::kLong))),
        factors(at::empty({4}, options.dtype(at::kFloat))),
        results(at::empty({2}, options.dtype(at::kDouble))) {}

  Tensor tokens;   ///< the ids, then the targets
  Tensor factors;  ///< AdamW's three, then 1 over the number of targets
  Tensor results;  ///< the loss and the gradient's norm
};

struct StepSlot {
  StepBuffers host;
  Timeline timeline;
  BatchCounts counts;
  bool has_phases = true;
};

std::span<int64_t> span_of(const Tensor& tokens) {
  return {tokens.data_ptr<int64_t>(), static_cast<size_t>(tokens.numel())};
}

class DeviceTrainer final : public Trainer {
 public:
  DeviceTrainer(const Job& job, const Runtime& runtime, const SampleRange& samples,
                const PretrainedWeights* pretrained, Warnings& warnings)
      : job_(job),
        runtime_(runtime),
        samples_(samples),
        stack_(job, runtime, warnings),
        groups_(make_parameters(job, pretrained, stack_.ops(), runtime.device)),
        decoder_(job, groups_, runtime.device),
        buffers_(job, at::device(runtime.device)),
        losses_(at::empty({job.grad_accum, job.micro_batch_tokens()},
                          at::device(runtime.device).dtype(at::kFloat))) {
    const at::TensorOptions host = at::device(at::kCPU).pinned_memory(!runtime.device.is_cpu());
    for (int64_t i = 0; i < kStepsInFlight; ++i)
      slots_.push_back({StepBuffers(job, host), Timeline(runtime.device)});
  }

  void submit_step() override {
    translating_failures([&] {
      StepSlot& slot = slots_[submitted_ % kStepsInFlight];
      if (submitted_ - retired_ == kStepsInFlight) {
        slot.timeline.wait();
        retire_finished();
      }
      slot.timeline.restart();
      upload(slot);
      slot.timeline.mark(Phase::data);
      stack_.ops().begin_step(submitted_);
      slot.has_phases = !job_.execution.graph || submitted_ < kStepsBeforeCapture;
      if (slot.has_phases) {
        queue_step([&](Phase phase) { slot.timeline.mark(phase); });
      } else {
        replay_step();
      }
      slot.host.results.copy_(buffers_.results, /*non_blocking=*/true);
      slot.timeline.mark(Phase::optimiser);
      ++submitted_;
    });
  }

  void synchronize() override {
    translating_failures([&] { accelbench::synchronize(runtime_.device); });
  }

  std::vector<StepRecord> take_finished() override {
    translating_failures([&] { retire_finished(); });
    return std::exchange(finished_, {});
  }

  double evaluate(const SampleRange& samples) override {
    return translating_failures([&] {
      const Tensor host = at::empty({2, job_.micro_batch_tokens()}, at::kLong);
      double loss_sum = 0;
      int64_t targets = 0;
      for (int64_t first = 0; first < samples.count; first += job_.batch_size) {
        targets += fill_batch(job_, samples, first, span_of(host[0]), span_of(host[1])).targets;
        const Tensor tokens = host.to(runtime_.device);
        decoder_.evaluate(stack_.ops(), {tokens[0], tokens[1], losses_[0]});
        loss_sum += losses_[0].sum(at::kDouble).item<double>();
      }
      return loss_sum / static_cast<double>(targets);
    });
  }

  void save_weights(const std::filesystem::path& path) override {
    translating_failures([&] { save_parameters(groups_, path); });
  }

  Fingerprint fingerprint() override {
    return translating_failures([&] { return stack_.fingerprint(); });
  }

  EngineFacts facts() const override {
    return translating_failures([&] {
      return EngineFacts{
          .kernel_set = job_.execution.kernels == Kernels::fused ? runtime_.kernels->name : "aten",
          .attention = stack_.attention().kernel_name(),
          .kv_heads = stack_.attention().kv_heads_name(),
          .library_settings = library_settings(runtime_),
          .threads = runtime_.threads,
          .peak_bytes = peak_memory_bytes(runtime_.device)};
    });
  }

 private:
  void upload(StepSlot& slot) {
    const StepBuffers& host = slot.host;
    slot.counts = fill_batch(job_, samples_, submitted_ * job_.global_batch(), span_of(host.tokens[0]),
                             span_of(host.tokens[1]));
    const kernels::AdamFactors adam = adam_factors(job_, submitted_);
    const auto per_target = static_cast<float>(1 / static_cast<double>(slot.counts.targets));
    std::ranges::copy(std::array{adam.decay, adam.step_size, adam.inv_sqrt_debias, per_target},
                      host.factors.data_ptr<float>());
    buffers_.tokens.copy_(host.tokens, /*non_blocking=*/true);
    buffers_.factors.copy_(host.factors, /*non_blocking=*/true);
  }

  void queue_step(const PhaseMarker& mark) {
    const Tensor per_target = buffers_.factors[3];
    for (int64_t i = 0; i < job_.grad_accum; ++i) {
      decoder_.train(stack_.ops(), {buffers_.tokens[0][i], buffers_.tokens[1][i], losses_[i]}, per_target,
                     mark);
    }
    buffers_.results[0].copy_(losses_.sum(at::kDouble) * per_target);
    buffers_.results[1].copy_(
        apply_update(stack_.ops(), groups_, buffers_.factors.narrow(0, 0, 3), job_.optimiser.clip_grad));
  }

  void replay_step() {
    if (!replay_) {
      // A graph takes its temporaries from a pool of its own.
      accelbench::synchronize(runtime_.device);
      release_cached_memory(runtime_.device);
      replay_ = capture_graph([&] { queue_step([](Phase /*phase*/) {}); });
    }
    replay_();
  }

  void retire_finished() {
    for (; retired_ < submitted_; ++retired_) {
      const StepSlot& slot = slots_[retired_ % kStepsInFlight];
      if (!slot.timeline.is_finished()) return;
      const double* results = slot.host.results.data_ptr<double>();
      const PhaseSeconds phases = slot.timeline.seconds();
      finished_.push_back({.loss = results[0],
                           .grad_norm = results[1],
                           .seconds = std::accumulate(phases.begin(), phases.end(), 0.0),
                           .phases = slot.has_phases ? std::optional(phases) : std::nullopt,
                           .counts = slot.counts});
    }
  }

  const Job& job_;
  Runtime runtime_;
  const SampleRange& samples_;
  OpsStack stack_;
  std::vector<ParameterGroup> groups_;
  Decoder decoder_;
  StepBuffers buffers_;
  Tensor losses_;
  std::vector<StepSlot> slots_;
  std::function<void()> replay_;
  std::vector<StepRecord> finished_;
  int64_t submitted_ = 0;
  int64_t retired_ = 0;
};

}  // namespace

std::unique_ptr<Trainer> device_trainer(const Job& job, const Runtime& runtime, const SampleRange& samples,
                                        const PretrainedWeights* pretrained, Warnings& warnings) {
  return std::make_unique<DeviceTrainer>(job, runtime, samples, pretrained, warnings);
}

}  // namespace accelbench
