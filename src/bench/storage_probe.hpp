// How fast all ranks together write and read a folder, as a checkpoint does.
#pragma once

#include <filesystem>
#include <vector>

#include "bench/device_checks.hpp"
#include "bench/ranks/ranks.hpp"

namespace accelbench {

/// The write ends when the disk has the data, and the read starts with nothing of it cached on this node.
std::vector<ProbeRate> probe_storage(const std::filesystem::path& folder, Ranks& ranks);

}  // namespace accelbench
