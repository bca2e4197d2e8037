// What the PTX files in the folder NULL_CUDA_PTX say of our own kernels.
#pragma once

#include <set>
#include <string>
#include <utility>

#include "tests/gpu_host/runtime/device.hpp"

namespace null_cuda {

struct Signature {
  unsigned most_threads = kMostThreads;
  /// The index of a parameter and an offset in it, for each 64-bit word that the kernel loads.
  std::set<std::pair<size_t, size_t>> words;
};

/// Null for a kernel that is in none of the files.
const Signature* signature_of(const std::string& kernel);

}  // namespace null_cuda
