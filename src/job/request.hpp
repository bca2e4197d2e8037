// A job as its user asks for it, before defaults that depend on the model or the devices are settled.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "job/job.hpp"

namespace accelbench {

/// For `batch_size`: the largest that fits. For `execution.recompute`: the fewest layers that fit.
inline constexpr int64_t kFitToMemory = -1;

/// The most that an option, or a file that stands for one, may ask for.
inline constexpr int64_t kLargestCount = 1 << 20;
inline constexpr int64_t kLongestSequence = 1 << 24;
inline constexpr int64_t kLargestLoraRank = 4096;

struct JobRequest {
  std::optional<std::string> model;  ///< as find_model takes it
  std::string model_name;            ///< what to call it, if not that
  OtherModels other_models;
  std::optional<int64_t> layers;
  std::string data = Job().data;
  DataOrder order;
  int64_t seq_len = Job().seq_len;
  int64_t batch_size = Job().batch_size;
  std::optional<int64_t> grad_accum;
  std::optional<int64_t> global_batch;
  int64_t seed = Job().seed;
  int64_t total_steps = 0;
  std::optional<double> lr;  ///< takes the place of `optimiser.lr`
  OptimiserSettings optimiser;
  std::optional<int64_t> lora_rank;  ///< 0 is off
  std::optional<double> lora_alpha;
  std::optional<std::set<LoraTarget>> lora_targets;
  std::optional<int64_t> shard_size;
  std::optional<double> aux_loss_weight;  ///< in place of the config's
  Routing routing = Routing::learned;
  Execution execution;
  bool is_only_counted = false;  ///< so the model need not be one that our engine trains
  /// Whether a request with no model means a slice of Llama 2 70B, which loads a GPU, and not `tiny`.
  bool defaults_to_gpu_slice = false;
};

}  // namespace accelbench
