// Threads and memory shared by every instruction set's kernels.
#pragma once

#include <cstddef>
#include <cstdint>

namespace accelbench::kernels {

int cpu_threads();

enum class Workspace { shared, per_task, index, tasks, count };

/// At least `bytes` of 64-byte-aligned memory that belongs to the calling thread. It is reused, and stays
/// valid until that thread asks for the same kind again.
void* workspace(Workspace kind, size_t bytes);

}  // namespace accelbench::kernels
