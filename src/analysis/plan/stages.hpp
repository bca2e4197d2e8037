// What one device of each pipeline stage computes with, before data parallelism shards any of it.
#pragma once

#include "analysis/plan/layout.hpp"

namespace accelbench {

struct WeightCounts {
  double trained = 0;
  double frozen = 0;
  double quantised = 0;

  double all() const { return trained + frozen + quantised; }
  /// In the form that GEMMs and all-gathers take.
  double working_bytes(const PlannedJob& planned) const;
  void operator+=(const WeightCounts& other);
};

/// Experts are divided among other ranks than the rest, so they are counted apart.
struct RankWeights {
  WeightCounts dense;
  WeightCounts experts;

  const WeightCounts& of(bool of_experts) const { return of_experts ? experts : dense; }
  double all() const { return dense.all() + experts.all(); }
};

struct PipelineStage {
  double layers = 0;
  double expert_layers = 0;
  RankWeights weights;
  RankWeights largest_unit;  ///< of FSDP: a layer, the embedding or the head
  double largest_quantised = 0;
  /// For the backward pass of one token, in all its layers and in the largest.
  double saved_bytes = 0;
  double largest_saved_bytes = 0;
  /// Of the whole model's forward FLOPs.
  double share = 0;
  double attention_share = 0;
};

using PipelineStages = std::vector<PipelineStage>;

/// They depend on neither the batch, the recomputation nor the data-parallel strategy.
PipelineStages stages_of(const PlannedJob& planned);

/// For one token, in GEMMs and attention.
double forward_flops(const ModelSpec& model, const LayerSpec& layer, int64_t seq_len);

}  // namespace accelbench
