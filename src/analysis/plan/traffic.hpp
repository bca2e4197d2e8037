// What one device of a pipeline stage sends, and to which ranks.
#pragma once

#include "analysis/plan/stages.hpp"

namespace accelbench {

struct Transfer {
  enum class Kind { ring, all_to_all, send };

  Kind kind = Kind::ring;
  int64_t ranks = 1;   ///< in its group
  int64_t stride = 1;  ///< between their numbers
  double bytes = 0;    ///< that one of them sends, in all the calls
  double calls = 0;
  bool is_in_hsdp_group = false;
};

struct StageTraffic {
  using Pair = std::array<Transfer, 2>;  ///< of the dense weights, and of the experts

  Pair gather;   ///< FSDP's weights, in each pass of a micro-batch
  Pair scatter;  ///< FSDP's gradients, in each backward pass
  Pair reduce;   ///< the replicas' gradients, once a step
  Pair refresh;  ///< the weights that a distributed optimiser has updated, once a step
  /// In the forward pass of a micro-batch.
  Transfer tensor;
  Transfer expert;
  Transfer context;
  Transfer pipeline;
};

StageTraffic traffic_of(const PlannedJob& planned, const PipelineStage& stage);

/// The most bytes that a device sends in a step, for each kind of parallelism that sends any.
std::vector<std::pair<std::string, double>> bytes_sent(const PlannedJob& planned,
                                                       const PipelineStages& stages);

}  // namespace accelbench
