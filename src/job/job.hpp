// A training run with every default settled.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "accelbench/topology.hpp"
#include "job/lora.hpp"
#include "job/model_source.hpp"
#include "util/names.hpp"

namespace accelbench {

enum class Precision { bf16, fp32, bf16_pure, fp8 };
template <>
inline constexpr auto kNames<Precision> = std::array{"bf16", "fp32", "bf16-pure", "fp8"};

/// Of a trained weight, its gradient and each moment.
inline int64_t state_bytes(Precision precision) { return precision == Precision::bf16_pure ? 2 : 4; }
/// Of an activation, and of a weight as it is multiplied.
inline int64_t compute_bytes(Precision precision) { return precision == Precision::fp32 ? 4 : 2; }

enum class Parallel { automatic, ddp, fsdp, hsdp };
template <>
inline constexpr auto kNames<Parallel> = std::array{"auto", "ddp", "fsdp", "hsdp"};

inline constexpr int64_t kAllLayers = std::numeric_limits<int32_t>::max();

enum class Engine { native, transformers };
template <>
inline constexpr auto kNames<Engine> = std::array{"native", "transformers"};

enum class Kernels { fused, reference };
template <>
inline constexpr auto kNames<Kernels> = std::array{"fused", "reference"};

/// `tiled` is our own, for the CPU. The others are LibTorch's back ends.
enum class AttentionKernel { automatic, tiled, flash, efficient, cudnn, math };
template <>
inline constexpr auto kNames<AttentionKernel> =
    std::array{"auto", "tiled", "flash", "efficient", "cudnn", "math"};

/// Whether attention gets each key and value head once, or once for every query head that uses it.
enum class KvHeads { automatic, grouped, repeated };
template <>
inline constexpr auto kNames<KvHeads> = std::array{"auto", "grouped", "repeated"};

/// Whether all experts' GEMMs are one call, or one call each.
enum class ExpertGemms { automatic, grouped, loop };
template <>
inline constexpr auto kNames<ExpertGemms> = std::array{"auto", "grouped", "loop"};

/// A mistake made on purpose, to prove that a gate can fail.
enum class Fault {
  none,
  no_update,
  half_lr,
  half_wave_norm,
  no_rope,
  lost_attention_grad,
  no_causal_mask,
  zero_attention,
  grad_scale,
  truncate_bf16,
  late_nan,
  replica_drift,
  dropped_terms,
  stale_row,
  bf16_accumulation,
  attention_scale,
  flipped_bit,
  wrong_expert
};
template <>
inline constexpr auto kNames<Fault> =
    std::array{"none",          "no-update",           "half-lr",           "half-wave-norm",
               "no-rope",       "lost-attention-grad", "no-causal-mask",    "zero-attention",
               "grad-scale",    "truncate-bf16",       "late-nan",          "replica-drift",
               "dropped-terms", "stale-row",           "bf16-accumulation", "attention-scale",
               "flipped-bit",   "wrong-expert"};

/// `balanced` deals the tokens to the experts in turn, as the vendors' benchmarks do.
enum class Routing { learned, balanced };
template <>
inline constexpr auto kNames<Routing> = std::array{"learned", "balanced"};

enum class Schedule { linear, cosine, constant };
template <>
inline constexpr auto kNames<Schedule> = std::array{"linear", "cosine", "constant"};

struct AdamConstants {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
};

/// AdamW as PyTorch's, with decay on every weight.
struct OptimiserSettings {
  double lr = 0;
  int64_t lr_warmup = 10;
  Schedule schedule = Schedule::linear;
  double weight_decay = 0.01;
  double clip_grad = 1;  ///< 0 is off
  AdamConstants adam;
};

/// How the rows of a file become the samples of each step.
struct DataOrder {
  std::optional<double> epochs;  ///< from which the steps follow, once the data has been read
  bool shuffles = false;
  bool packs = false;

  bool needs_whole_file() const { return epochs || shuffles || packs; }
};

/// How the mathematics is carried out. None of it is in the workload's digest.
struct Execution {
  Engine engine = Engine::native;
  bool compile = false;  ///< for Transformers, as is the next
  bool liger = false;
  Precision precision = Precision::bf16;
  Kernels kernels = Kernels::fused;
  AttentionKernel attention = AttentionKernel::automatic;
  KvHeads kv_heads = KvHeads::automatic;
  ExpertGemms expert_gemms = ExpertGemms::automatic;
  Fault fault = Fault::none;
  std::optional<int64_t> faulty_layer;  ///< without one, the fault is in all of them
  Parallel parallel = Parallel::automatic;
  bool reduces_in_bf16 = false;  ///< sharded gradients, on their way to the rank that owns them
  int64_t recompute = 0;         ///< how many layers, from the first, keep only their input
  /// How many layers, from the first, keep the outputs of their norms and SwiGLU, which the others compute
  /// again.
  int64_t keeps_inputs = 0;
  bool has_room_for_dense_heads = false;  ///< for copies of ungrouped Q, K and V
  int64_t threads = 0;                    ///< 0 is this process's share of the CPU
  int64_t ranks_on_these_cores = 1;
  bool pads = false;  ///< asked for; see has_fixed_shapes()
  bool graph = false;
  bool tune = false;
  bool deterministic = false;
  bool fingerprint = false;
  bool audit = true;
  /// Both count from the step at which the process starts, since a resumed run warms up again.
  int64_t first_profiled_step = 0;
  int64_t profiled_until = 0;  ///< the step after the last; 0 for no profile

  /// As --inject-fault takes it.
  std::string fault_name() const {
    return name_of(fault) + (faulty_layer ? "@" + std::to_string(*faulty_layer) : "");
  }
  /// Whether every micro-batch is padded to one shape. TunableOp would search again for each new one.
  bool has_fixed_shapes() const { return pads || graph || tune; }
  /// Of a gradient as a sharded FSDP unit makes it.
  int64_t scattered_bytes() const { return reduces_in_bf16 ? 2 : state_bytes(precision); }
};

/// The steps that run before a graph is captured, so that libraries have made their workspaces.
inline constexpr int64_t kStepsBeforeCapture = 2;

/// GPUs multiply 8-bit matrices only if their sizes are multiples of this.
inline constexpr int64_t kFp8Multiple = 16;

/// The head sizes for which a GPU's flash attention takes a sliding window, and needs no mask.
inline bool flash_takes_window(int64_t head_dim) { return head_dim % 8 == 0 && head_dim <= 256; }

struct Job {
  ModelSource model;
  std::string data = "synthetic";
  int64_t seq_len = 2048;
  int64_t batch_size = 1;
  int64_t grad_accum = 1;
  int64_t seed = 42;
  int64_t total_steps = 0;  ///< the length of the rate's schedule, warm-up steps included
  OptimiserSettings optimiser;
  Execution execution;
  std::optional<Lora> lora;
  Topology topology;
  DataOrder order;
  Routing routing = Routing::learned;

  int64_t rank_batch() const { return batch_size * grad_accum; }
  int64_t global_batch() const { return rank_batch() * topology.ranks; }
  /// A burn-in goes round its data.
  int64_t first_sample(int64_t step, int64_t rank) const {
    return step % total_steps * global_batch() + rank * rank_batch();
  }
  int64_t recomputed_layers() const { return std::min(execution.recompute, model.spec.depth()); }
  /// Recomputed layers share their activations, so all of them keep their inputs or none does.
  int64_t layers_keeping_inputs() const {
    const int64_t layers = std::min(execution.keeps_inputs, model.spec.depth());
    return layers == 0 ? 0 : std::max(layers, recomputed_layers());
  }
  /// Whether attention may get dense copies of Q and of the repeated K and V.
  bool may_repeat_kv_heads() const {
    if (execution.kv_heads != KvHeads::automatic) return execution.kv_heads == KvHeads::repeated;
    const AttentionSpec& attention = model.spec.typical_layer().attention;
    return attention.heads > attention.kv_heads || execution.has_room_for_dense_heads;
  }
  /// "none" where one rank was left to `auto`.
  std::string parallel_name() const;
  /// Such as "hsdp in groups of 8", and "16 ranks, hsdp in groups of 8".
  std::string strategy_label() const;
  std::string placement_label() const;
  /// As --recompute takes it.
  std::string recompute_name() const;
  int64_t micro_batch_tokens() const { return batch_size * seq_len; }
  /// How many tokens a query of this layer sees at most.
  int64_t window(int64_t layer) const {
    const int64_t limit = model.spec.layers.at(layer).attention.window;
    return limit == 0 ? seq_len : std::min(limit, seq_len);
  }
};

/// The rate of update `step`, counted from 0, as Transformers' schedules give it.
double learning_rate(const OptimiserSettings& optimiser, int64_t step, int64_t total_steps);

/// Why LibTorch's grouped GEMM cannot take this mixture's sizes. Empty if it can.
std::string grouped_gemm_obstacle(const Job& job);

/// How many tokens' logits exist at a time.
int64_t logit_chunk_tokens(const Job& job, bool on_gpu);

}  // namespace accelbench
