// Samples laid out as the model takes them.
#pragma once

#include <cstdint>
#include <span>

#include "data/training_data.hpp"

namespace accelbench {

struct BatchCounts {
  int64_t targets = 0;
  int64_t real_tokens = 0;
  double causal_flops = 0;  ///< of the real tokens, at each sample's own length
  double full_flops = 0;
};

/// Fills `ids` and `targets`, both [rows, seq_len], from sample `first` on. Targets are the next labels.
/// Padding, and rows past the last sample, have no target; causal attention keeps them from the rest.
BatchCounts fill_batch(const Job& job, const SampleRange& samples, int64_t first, std::span<int64_t> ids,
                       std::span<int64_t> targets);

}  // namespace accelbench
