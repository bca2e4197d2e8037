// The work of one step on one rank, as it is queued on the device. It reads nothing back.
#pragma once

#include "engine/model/decoder.hpp"
#include "engine/model/weight_sketches.hpp"
#include "engine/ops/backend_stack.hpp"

namespace accelbench {

/// All that crosses between host and device in a step. The device's copy never moves, as a graph needs.
struct StepBuffers {
  /// The places in `totals`. The host fills in the first four for its rank, and the step sums all over the
  /// ranks.
  enum Total { kTargets, kRealTokens, kCausalFlops, kFullFlops, kLoss, kGradSquares, kStopsAsked, kTotals };

  StepBuffers(const Job& job, const at::TensorOptions& options);

  TokenBuffer tokens;
  Tensor factors;  ///< kernels::AdamFactors
  Tensor totals;   ///< fp64
};

struct TrainingStep {
  TrainingStep(const Job& job, const Runtime& runtime, const Mesh& mesh, const SampleRange& samples,
               Ranks& ranks, Warnings& warnings);

  /// Takes its inputs from `buffers`, and leaves its results there.
  void queue(int64_t step, PhaseClock& clock, const StopRequest& is_stop_asked);
  /// The step's operations and collectives, on at most two of its micro-batches. It changes only gradients.
  /// AdamW takes part only if the moments are `still_zero`, since it borrows their buffers.
  void rehearse(bool still_zero);
  /// The same on seeded inputs, and on the whole batch. The moments must still be zero.
  Fingerprint isolated_fingerprint();

  const Job& job;
  BackendStack stack;
  Mesh mesh;
  JobLayout layout;
  std::vector<ParameterGroup> groups;
  FsdpUnits units;
  Decoder decoder;
  StepBuffers buffers;
  Tensor losses;
  Tensor expert_load;  ///< as the decoder's, summed over this rank's steps

 private:
  /// It adds the experts' tokens to `load`, if there is one.
  void queue_gradients(int64_t micro_batches, PhaseClock& clock, const Tensor& load = {});
  /// Calls `with_update` with one that has the gradient's buffer for its weights, and the weights for its
  /// gradient.
  void rehearse_update(const ParameterGroup& group,
                       const std::function<void(const std::function<void()>&)>& with_update) const;
  /// Over all ranks. Undefined without an auxiliary loss.
  Tensor targets_per_micro_batch(PhaseClock& clock) const;
  void sum_totals(int64_t step, PhaseClock& clock, const StopRequest& is_stop_asked);
  /// Clips by the global norm, and runs AdamW on this rank's shards.
  void update_weights(int64_t step);
  void sum_over_ranks(int64_t first_total, int64_t end, PhaseClock& clock) const;

  Tensor squares_of_groups_;                ///< of the gradients; it stays 0 for a frozen group
  std::optional<WeightSketches> sketches_;  ///< until the fingerprint is whole
};

}  // namespace accelbench
