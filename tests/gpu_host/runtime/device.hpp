// The limits of the pretend H100.
#pragma once

#include <cstddef>

namespace null_cuda {

inline constexpr size_t kTotalBytes = size_t{81079} << 20;
inline constexpr size_t kContextBytes = size_t{520} << 20;
inline constexpr size_t kSharedBytes = 49152;
inline constexpr size_t kOptInSharedBytes = 232448;
inline constexpr int kMostThreads = 1024;
inline constexpr int kMostThreadsInZ = 64;
inline constexpr int kMostBlocksInX = 2147483647;
inline constexpr int kMostBlocksInYAndZ = 65535;

}  // namespace null_cuda
