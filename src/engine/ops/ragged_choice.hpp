// Chooses how LibTorch's attention takes sequences of different lengths.
#pragma once

#include "engine/ops/ragged_sdpa.hpp"

namespace accelbench {

/// A GPU's flash attention, if the job allows it and it passes a check on every rank. All ranks call it.
std::optional<RaggedSdpa> find_ragged_flash(const Job& job, int64_t layer, const at::TensorOptions& options,
                                            AttentionChooser& chooser);

/// A call for each sequence, by what serves whole batches. cuDNN would build a plan for each new length, so
/// another takes its place.
RaggedSdpa one_sequence_at_a_time(const AttentionVariant& for_whole_batches);

}  // namespace accelbench
