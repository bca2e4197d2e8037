#include "engine/device_trainer.hpp"

#include <ATen/ops/zeros.h>

#include <cmath>
#include <numeric>

#include "engine/audit/audit.hpp"
#include "engine/failures.hpp"
#include "engine/gpu/gpu.hpp"
#include "engine/model/state_files.hpp"
#include "engine/training_step.hpp"
#include "job/flops.hpp"

namespace accelbench {
namespace {

constexpr int64_t kStepsInFlight = 2;

struct StepSlot {
  StepBuffers host;
  Timeline timeline;
  bool has_phases = true;
  double own_flops = 0;
};

/// For update `step`, counted from 0.
kernels::AdamFactors adam_factors(const Job& job, int64_t step) {
  const double rate = learning_rate(job.optimiser, step % job.total_steps, job.total_steps);
  const auto debias = [&](double beta) { return 1 - std::pow(beta, static_cast<double>(step + 1)); };
  return {.decay = static_cast<float>(1 - rate * job.optimiser.weight_decay),
          .step_size = static_cast<float>(rate / debias(job.optimiser.adam.beta1)),
          .inv_sqrt_debias = static_cast<float>(1 / std::sqrt(debias(job.optimiser.adam.beta2)))};
}

/// Running ahead hides the host's work, but delays a stop. A step of a second or more has no need of it.
int64_t steps_ahead(const Job& job, at::Device device) {
  constexpr double kLongStepFlops = 1e15;
  const double flops = flops_per_token(job.model.spec, job.seq_len, job.lora).causal *
                       static_cast<double>(job.rank_batch() * job.seq_len);
  return device.is_cpu() || flops > kLongStepFlops ? 0 : kStepsInFlight - 1;
}

class DeviceTrainer final : public Trainer {
 public:
  DeviceTrainer(const TrainerInputs& inputs, const Runtime& runtime, const Mesh& mesh)
      : inputs_(inputs),
        job_(inputs.job),
        runtime_(runtime),
        world_(*mesh.world),
        step_(job_, runtime, mesh, inputs.samples, inputs.ranks, inputs.warnings) {
    for (const ParameterGroup& group : step_.groups)
      initialise(group, job_, inputs.pretrained, step_.stack.outermost());
    const at::TensorOptions host = at::device(at::kCPU).pinned_memory(!runtime.device.is_cpu());
    for (int64_t i = 0; i < kStepsInFlight; ++i)
      slots_.push_back({StepBuffers(job_, host), Timeline(runtime.device)});
  }

  void submit_step(const StopRequest& is_stop_asked) override {
    within_timeout([&] {
      StepSlot& slot = slots_[submitted_ % kStepsInFlight];
      slot.timeline.restart();
      PhaseClock clock(&slot.timeline);
      slot.own_flops = upload(slot.host).causal_flops;
      step_.stack.set_step(submitted_);
      slot.has_phases = !job_.execution.graph || submitted_ - first_step_ < kStepsBeforeCapture;
      if (slot.has_phases) {
        step_.queue(submitted_, clock, is_stop_asked);
      } else {
        replay_step(is_stop_asked);
      }
      step_.stack.set_step(std::nullopt);
      slot.host.totals.copy_(step_.buffers.totals, /*non_blocking=*/true);
      slot.timeline.mark(Phase::optimiser);
      ++submitted_;
      // By a fixed rule and not by what happens to be done, so that all ranks learn of a step together.
      retire_until(submitted_ - steps_ahead_);
    });
  }

  void synchronize() override {
    within_timeout([&] {
      if (job_.topology.ranks > 1) world_.all_reduce(at::zeros({1}, at::device(runtime_.device)))();
      accelbench::synchronize(runtime_.device);
      retire_until(submitted_);
    });
  }

  std::vector<StepRecord> take_finished() override { return std::exchange(finished_, {}); }

  double evaluate(const SampleRange& samples) override {
    return translating_failures([&] {
      TokenBuffer host(job_, 1, at::device(at::kCPU));
      TokenBuffer tokens(job_, 1, at::device(runtime_.device));
      const Tensor sums = at::zeros({2}, at::device(runtime_.device).dtype(at::kDouble));
      // Sharded weights need every rank in every round, with a batch or without.
      for (int64_t round = 0; round < samples.count; round += job_.batch_size * job_.topology.ranks) {
        const auto guard = inputs_.ranks.waiting();
        const int64_t first = round + world_.rank() * job_.batch_size;
        const Batch batch = read_batch(job_, samples, first, job_.batch_size, step_.stack.rules);
        host.set(0, batch);
        tokens.copy_from(host);
        const MicroBatch on_device = tokens.get(0, step_.losses[0]);
        step_.decoder.evaluate(on_device);
        sums[0].add_(on_device.losses.sum(at::kDouble));
        sums[1].add_(batch.counts.targets);
        // The next round writes the host's buffer again.
        accelbench::synchronize(runtime_.device);
      }
      const auto guard = inputs_.ranks.waiting();
      world_.all_reduce(sums)();
      return (sums[0] / sums[1]).item<double>();
    });
  }

  void save_weights(const std::filesystem::path& path) override {
    translating_failures([&] { save_whole_weights(step_.groups, step_.mesh, path); });
  }

  recorded::Fingerprint fingerprint() override {
    const auto guard = inputs_.ranks.waiting();
    const Sketcher* sketcher = step_.stack.sketcher;
    if (sketcher == nullptr) return {};
    return named(translating_failures([&] { return sketcher->read(world_); }));
  }

  recorded::Fingerprint isolated_fingerprint() override {
    Fingerprint found;
    if (step_.stack.isolator == nullptr) return {};
    within_timeout([&] {
      upload(slots_.front().host);
      found = step_.isolated_fingerprint();
    });
    return named(found);
  }

  std::optional<recorded::Audit> audit(const AuditRequest& request) override {
    const auto rehearse = [&] {
      upload(slots_.front().host);
      step_.rehearse(/*still_zero=*/submitted_ == 0);
      accelbench::synchronize(runtime_.device);
    };
    return translating_failures([&] {
      return audit_on_ranks(*step_.stack.auditor, rehearse, submitted_, request, inputs_.ranks,
                            inputs_.warnings);
    });
  }

  std::vector<std::vector<double>> expert_tokens() override {
    std::vector<std::vector<double>> layers;
    if (!step_.expert_load.defined()) return layers;
    within_timeout([&] {
      const Tensor total = step_.expert_load.clone();
      world_.all_reduce(total)();
      for (const Tensor& layer : total.cpu().unbind())
        layers.emplace_back(layer.data_ptr<double>(), layer.data_ptr<double>() + layer.numel());
    });
    return layers;
  }

  EngineFacts facts() const override {
    int64_t state = 0;
    for (const ParameterGroup& group : step_.groups) {
      for (const Tensor& buffer : group.buffers()) state += static_cast<int64_t>(buffer.nbytes());
    }
    return translating_failures([&] {
      return EngineFacts{
          .kernel_set = job_.execution.kernels == Kernels::fused ? runtime_.kernels->name : "aten",
          .attention = step_.stack.attention->kernel_name,
          .kv_heads = step_.stack.attention->kv_heads_name,
          .ragged_attention =
              inputs_.samples.is_packed || skips_padding() ? step_.stack.attention->ragged_name : "",
          .expert_gemms = job_.model.spec.mixture() ? name_of(step_.stack.expert_gemms) : "",
          .skips_padding = skips_padding(),
          .library_settings = library_settings(runtime_, job_),
          .threads = runtime_.threads,
          .peak_bytes = peak_memory_bytes(runtime_.device),
          .model_state_bytes = state};
    });
  }

  std::vector<OperationSpan> profiled_spans() override {
    if (step_.stack.profiler == nullptr) return {};
    return translating_failures([&] { return step_.stack.profiler->read(); });
  }

  std::string save_state(const std::filesystem::path& path) override {
    return translating_failures([&] { return save_shard(step_.groups, *step_.mesh.replicas, path); });
  }

  void load_state(const std::vector<std::filesystem::path>& files, int64_t step) override {
    translating_failures([&] {
      // Frozen weights are in no checkpoint, and may be what went wrong.
      for (const ParameterGroup& group : step_.groups) {
        if (group.layout.is_frozen && submitted_ > 0)
          initialise(group, job_, inputs_.pretrained, step_.stack.outermost());
      }
      load_shards(step_.groups, files);
      for (const ParameterGroup& group : step_.groups) {
        if (!group.layout.is_frozen) refresh_copies(group, step_.stack.outermost());
      }
    });
    step_.units.forget_fetched();
    first_step_ = submitted_ = retired_ = step;
  }

  std::string state_digest() override {
    return translating_failures([&] { return digest_of_state(step_.groups); });
  }

 private:
  /// On a GPU the host may block anywhere in a step when another rank hangs.
  void within_timeout(const std::function<void()>& work) const {
    const auto guard = inputs_.ranks.waiting();
    translating_failures(work);
  }

  recorded::Fingerprint named(const Fingerprint& sketches) const {
    recorded::Fingerprint fingerprint = recorded::named_sketches(sketches);
    fingerprint.leaves_rows_out = !is_full(job_, inputs_.samples);
    return fingerprint;
  }

  bool skips_padding() const { return inputs_.samples.is_ragged && !step_.stack.rules.pads; }

  BatchCounts upload(StepBuffers& host) {
    const int64_t first = job_.first_sample(submitted_, world_.rank());
    BatchCounts counts;
    for (int64_t i = 0; i < job_.grad_accum; ++i) {
      const Batch batch =
          read_batch(job_, inputs_.samples, first + i * job_.batch_size, job_.batch_size, step_.stack.rules);
      host.tokens.set(i, batch);
      counts += batch.counts;
    }
    std::ranges::copy(std::array<double, StepBuffers::kTotals>{static_cast<double>(counts.targets),
                                                               static_cast<double>(counts.real_tokens),
                                                               counts.causal_flops, counts.full_flops},
                      host.totals.data_ptr<double>());
    *static_cast<kernels::AdamFactors*>(host.factors.data_ptr()) = adam_factors(job_, submitted_);
    step_.buffers.tokens.copy_from(host.tokens);
    for (const auto buffer : {&StepBuffers::factors, &StepBuffers::totals})
      (step_.buffers.*buffer).copy_(host.*buffer, /*non_blocking=*/true);
    return counts;
  }

  void replay_step(const StopRequest& is_stop_asked) {
    if (!replay_) {
      // A graph takes its temporaries from a pool of its own.
      accelbench::synchronize(runtime_.device);
      release_cached_memory(runtime_.device);
      PhaseClock untimed;
      replay_ = capture_graph([&] { step_.queue(submitted_, untimed, is_stop_asked); });
    }
    replay_();
  }

  void retire_until(int64_t end) {
    for (; retired_ < end; ++retired_) {
      const StepSlot& slot = slots_[retired_ % kStepsInFlight];
      slot.timeline.wait();
      const double* totals = slot.host.totals.data_ptr<double>();
      const PhaseSeconds phases = slot.timeline.seconds();
      finished_.push_back({.loss = totals[StepBuffers::kLoss] / totals[StepBuffers::kTargets],
                           .grad_norm = std::sqrt(totals[StepBuffers::kGradSquares]),
                           .seconds = std::accumulate(phases.begin(), phases.end(), 0.0),
                           .phases = slot.has_phases ? std::optional(phases) : std::nullopt,
                           .counts = {std::llround(totals[StepBuffers::kTargets]),
                                      std::llround(totals[StepBuffers::kRealTokens]),
                                      totals[StepBuffers::kCausalFlops], totals[StepBuffers::kFullFlops]},
                           .is_stop_asked = totals[StepBuffers::kStopsAsked] > 0,
                           .own_flops = skips_padding() ? std::optional(slot.own_flops) : std::nullopt});
    }
  }

  TrainerInputs inputs_;
  const Job& job_;
  Runtime runtime_;
  Collectives& world_;
  TrainingStep step_;
  std::vector<StepSlot> slots_;
  std::function<void()> replay_;
  std::vector<StepRecord> finished_;
  int64_t steps_ahead_ = steps_ahead(job_, runtime_.device);
  int64_t first_step_ = 0;
  int64_t submitted_ = 0;
  int64_t retired_ = 0;
};

}  // namespace

std::unique_ptr<Trainer> device_trainer(const TrainerInputs& inputs, const Runtime& runtime,
                                        const Mesh& mesh) {
  return std::make_unique<DeviceTrainer>(inputs, runtime, mesh);
}

}  // namespace accelbench
