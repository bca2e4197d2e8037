// The time of a step, from the time of its computation and of its transfers.
#pragma once

#include "analysis/plan/fabric.hpp"

namespace accelbench {

/// Seconds of one rank with the whole model: for a micro-batch in the first three, and for a step with
/// unsharded weights in the last.
struct WorkSeconds {
  double data;
  double forward;
  double backward;
  double optimiser;
};

/// How fast one device computes, without recomputation.
struct Pace {
  WorkSeconds work;
  double layer_forward;
  int64_t batch_size;  ///< of that micro-batch; others take time in proportion
};

Pace pace_at(const Job& job, double flops_per_s);

struct StepTime {
  double seconds;
  double without_overlap;
  double waiting;  ///< for transfers
  double bubble;   ///< for other stages
};

StepTime time_step(const PlannedJob& planned, const PipelineStages& stages, const Pace& pace,
                   const Fabric& fabric);

/// In forward passes of one layer, on our engine.
double recomputed_forwards(const Job& job, int64_t recomputed_layers);

/// The least bus bandwidth, in GB/s, at which each pass's collectives end before its computation does.
double bandwidth_to_hide_collectives(const Job& job, double flops_per_s, int64_t ranks_per_node);

}  // namespace accelbench
