#include "analysis/plan/stages.hpp"

#include <map>

#include "job/flops.hpp"
#include "job/parameters.hpp"

namespace accelbench {
namespace {

enum class Split { none, outputs, inputs };

/// Megatron's: a column-parallel GEMM and then a row-parallel one, and the vocabulary in parts.
Split split_of(Role role) {
  constexpr std::array kByOutputs{Role::embedding, Role::head,    Role::qkv,          Role::qkv_bias,
                                  Role::sinks,     Role::gate_up, Role::gate_up_bias, Role::shared_gate_up};
  constexpr std::array kByInputs{Role::attention_out, Role::down, Role::shared_down};
  if (std::ranges::count(kByOutputs, role) > 0) return Split::outputs;
  return std::ranges::count(kByInputs, role) > 0 ? Split::inputs : Split::none;
}

struct UnitCounts {
  RankWeights weights;
  double largest_quantised = 0;
};

UnitCounts count_unit(const PlannedJob& planned, const std::vector<Parameter>& parameters) {
  const auto& [job, layout] = planned;
  UnitCounts unit;
  for (const Parameter& p : parameters) {
    const auto part = [&](int64_t size, Split split) {
      return static_cast<double>(split_of(p.role) == split ? (size + layout.tensor - 1) / layout.tensor
                                                           : size);
    };
    const double outputs = part(p.outputs, Split::outputs);
    const double inputs = part(p.inputs, Split::inputs);
    const bool is_expert = p.experts != nullptr;
    const double copies = static_cast<double>(p.copies) / static_cast<double>(is_expert ? layout.expert : 1);
    const bool is_quantised = layout.base != BaseWeights::unquantised && p.target && p.role != Role::router;
    WeightCounts& counts = is_expert ? unit.weights.experts : unit.weights.dense;
    (is_quantised ? counts.quantised
     : job.lora   ? counts.frozen
                  : counts.trained) += copies * outputs * inputs;
    if (job.lora && p.is_adapted_by(*job.lora))
      counts.trained += copies * static_cast<double>(job.lora->rank) * (outputs + inputs);
    if (is_quantised) unit.largest_quantised = std::max(unit.largest_quantised, outputs * inputs);
  }
  return unit;
}

/// With flash attention and fused norms and SwiGLU, each of which keeps only its inputs.
double saved_bytes_of(const Job& job, const LayerSpec& layer, const std::vector<Parameter>& parameters) {
  const int64_t hidden = job.model.spec.hidden_size;
  const AttentionSpec& attention = layer.attention;
  const MlpSpec& mlp = layer.mlp;
  int64_t outputs = 2 * hidden * (layer.norms_inputs && layer.norms_outputs ? 2 : 1) +
                    attention.qkv_size() * (attention.qk_norm ? 2 : 1) + attention.out_size() +
                    2 * mlp.intermediate_size * mlp.active_experts();
  // The router's gradient needs each expert's output.
  if (mlp.mixture) outputs += hidden * mlp.active_experts() + 2 * mlp.mixture->shared_size;

  // A GEMM keeps its input only for a weight's gradient. Attention has already kept its own output.
  const bool is_fp8 = !job.lora && job.execution.precision == Precision::fp8;
  std::map<Role, int64_t> inputs;
  for (const Parameter& p : parameters) {
    const bool is_kept = job.lora ? p.is_adapted_by(*job.lora) : p.is_matrix();
    if (is_kept && (is_fp8 || p.role != Role::attention_out)) inputs[p.role] = p.inputs * p.active_copies;
  }
  const int64_t each = compute_bytes(job.execution.precision);
  int64_t bytes = outputs * each;
  for (const auto& [role, size] : inputs) bytes += size * (is_fp8 ? 1 : each);
  return static_cast<double>(bytes);
}

void add_unit(PipelineStage& stage, const UnitCounts& unit) {
  stage.weights.dense += unit.weights.dense;
  stage.weights.experts += unit.weights.experts;
  if (unit.weights.all() > stage.largest_unit.all()) stage.largest_unit = unit.weights;
  stage.largest_quantised = std::max(stage.largest_quantised, unit.largest_quantised);
}

double forward_attention_flops(const AttentionSpec& attention, int64_t seq_len) {
  return attention_flops_per_token((attention.q_size() + attention.out_size()) / 2, attention.window,
                                   seq_len) /
         3;
}

struct LayerCounts {
  UnitCounts unit;
  double saved_bytes;
  double gemm_flops;
};

}  // namespace

double WeightCounts::working_bytes(const PlannedJob& planned) const {
  // NF4 has an 8-bit scale for each 64 weights, and an fp32 scale for each 256 of those.
  constexpr double kNf4Bytes = 0.5 + (1 + 4.0 / 256) / 64;
  return (trained + frozen) * static_cast<double>(compute_bytes(planned.job.execution.precision)) +
         quantised * (planned.layout.base == BaseWeights::nf4 ? kNf4Bytes : 1);
}

void WeightCounts::operator+=(const WeightCounts& other) {
  trained += other.trained;
  frozen += other.frozen;
  quantised += other.quantised;
}

double forward_flops(const ModelSpec& model, const LayerSpec& layer, int64_t seq_len) {
  return 2 * static_cast<double>(gemm_weights(model, layer)) +
         forward_attention_flops(layer.attention, seq_len);
}

PipelineStages stages_of(const PlannedJob& planned) {
  const auto& [job, layout] = planned;
  const ModelSpec& model = job.model.spec;
  PipelineStages stages(layout.pipeline);
  std::array<std::optional<LayerCounts>, 2> kinds;  // dense, and with experts
  for (int64_t index = 0; index < model.depth(); ++index) {
    const LayerSpec& layer = model.layers[index];
    std::optional<LayerCounts>& kind = kinds[layer.mlp.mixture ? 1 : 0];
    if (!kind) {
      const std::vector<Parameter> parameters = layer_parameters(model, layer);
      kind = {count_unit(planned, parameters), saved_bytes_of(job, layer, parameters),
              2 * static_cast<double>(gemm_weights(model, layer))};
    }
    // Virtual stages of nearly equal depth are dealt to the ranks in turn.
    PipelineStage& stage =
        stages[index * layout.pipeline * layout.virtual_stages / model.depth() % layout.pipeline];
    add_unit(stage, kind->unit);
    stage.layers += 1;
    stage.expert_layers += layer.mlp.mixture ? 1 : 0;
    stage.saved_bytes += kind->saved_bytes;
    stage.largest_saved_bytes = std::max(stage.largest_saved_bytes, kind->saved_bytes);
    const double attention = forward_attention_flops(layer.attention, job.seq_len);
    stage.share += kind->gemm_flops + attention;
    stage.attention_share += attention;
  }
  const UnitCounts embedding = count_unit(planned, embedding_parameters(model));
  add_unit(stages.front(), embedding);
  add_unit(stages.back(), count_unit(planned, head_parameters(model)));
  if (model.tied_embeddings && layout.pipeline > 1) add_unit(stages.back(), embedding);
  stages.back().share += 2 * static_cast<double>(model.vocab_size * model.hidden_size);

  double flops = 0;
  for (const PipelineStage& stage : stages) flops += stage.share;
  for (PipelineStage& stage : stages) {
    stage.share /= flops;
    stage.attention_share /= flops;
  }
  return stages;
}

}  // namespace accelbench
