// The steps of a recorded job, put together from those of its ranks.
#pragma once

#include "record/journal.hpp"

namespace accelbench {

/// Why the ranks' gradients cannot be added up, or nothing. Ranks that hold one stage of the model must start
/// with the same weights, unless PyTorch's DTensor says how they divide them.
std::string unknown_layout(const Journals& journals);

/// The loss is the mean over the ranks that have one, and the counts are of all ranks. A step is clean if it
/// is on every rank.
std::vector<JournalStep> job_steps(const Journals& journals);

}  // namespace accelbench
