// A model's trained state as safetensors files.
#pragma once

#include <filesystem>

#include "engine/model/parameters.hpp"
#include "engine/parallel/collectives.hpp"

namespace accelbench {

/// All ranks call it, and rank 0 writes the weights whole, under their own names. It holds a few megabytes at
/// a time.
void save_whole_weights(const std::vector<ParameterGroup>& groups, const Mesh& mesh,
                        const std::filesystem::path& path);

/// Writes flat pieces named KIND/FIRST/TENSOR, where KIND is weight, exp_avg or exp_avg_sq and FIRST counts
/// elements. Replicas divide their shard between them. Returns the file's checksum.
std::string save_shard(const std::vector<ParameterGroup>& groups, const Collectives& replicas,
                       const std::filesystem::path& path);

/// Reads this rank's master weights and moments from such files. Throws RunFailed unless they cover them.
void load_shards(const std::vector<ParameterGroup>& groups, const std::vector<std::filesystem::path>& files);

/// From sums of the bits of the weights and moments, taken on the device. Any one changed value changes it.
std::string digest_of_state(const std::vector<ParameterGroup>& groups);

}  // namespace accelbench
