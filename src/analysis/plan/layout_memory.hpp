// The memory of a job under another stack, by arithmetic, and the choices that make it fit.
#pragma once

#include "analysis/plan/stages.hpp"
#include "job/fitting.hpp"
#include "job/memory_plan.hpp"

namespace accelbench {

/// For one device of each stage. A plain layout gets our engine's plan.
std::vector<MemoryPlan> stage_memory(const PlannedJob& planned, const PipelineStages& stages, bool on_gpu);
/// The fullest of those.
MemoryPlan peak_memory(const PlannedJob& planned, const PipelineStages& stages, bool on_gpu);

/// Recomputes the fewest layers that leave the usual share of memory free, or else all.
void recompute_to_fit(PlannedJob& planned, const PipelineStages& stages, const Capacity& capacity);

/// Settles `auto` as the first of ddp, ddp with the distributed optimiser, and fsdp that fits, or fsdp.
void shard_to_fit(PlannedJob& planned, const PipelineStages& stages, const Capacity& capacity);

}  // namespace accelbench
