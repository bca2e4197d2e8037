// How a file's rows become a run's samples: packed, shuffled and divided into epochs.
#pragma once

#include <span>

#include "data/training_data.hpp"

namespace accelbench {

/// Fills samples with whole rows, as TRL's `bfd` does: each thousand rows by best fit, longest first.
/// `lengths` are the rows' used tokens.
SampleRange packed(const SampleRange& rows, std::span<const int32_t> lengths, int64_t seq_len);

/// As in Transformers' Trainer, each epoch ends with a short step, and part of an epoch is rounded up.
int64_t steps_of_epochs(double epochs, int64_t samples, int64_t global_batch);

/// The samples of `steps` steps, from passes over `samples`. With epochs, empty samples fill the last step of
/// each. A sample depends only on its index, so the order is the same on any ranks and after a resume.
SampleRange in_training_order(const SampleRange& samples, const Job& job, int64_t steps);

}  // namespace accelbench
