// Whether a run may continue from a checkpoint, and what changes if it does.
#pragma once

#include "bench/checkpoints/manifest.hpp"
#include "job/workload.hpp"

namespace accelbench {

/// Throws BadInput, naming `checkpoint`. A key that an older release did not record counts as equal.
void require_same_identity(const std::filesystem::path& checkpoint, const Manifest& manifest,
                           const Json& identity);

/// Throws BadInput if the steps that are left could not give the result: a speed needs a warm-up and a timed
/// step, and another set-up cannot vouch for a run of which it takes no step.
void require_steps_left(const std::filesystem::path& checkpoint, const Manifest& manifest, const Json& setup,
                        const RunPlan& plan);

/// With what the engine chose for itself.
Json setup_as_run(Json setup, const EngineFacts& engine);

/// All that keeps the run from continuing bit for bit, or that the manifest does not record.
std::vector<Difference> changes_since(const Manifest& manifest, Json identity, const Json& setup);

}  // namespace accelbench
