// A set of kernels under test, and the memory that it works on.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "kernels/kernel_set.hpp"

namespace accelbench::kernels::testing {

struct Backend {
  std::string name;
  const KernelSet* kernels;  ///< null if this machine cannot run them

  /// Aligned to 256 bytes or more. On the host, pages that are never touched cost nothing.
  void* (*allocate)(size_t bytes);
  void (*release)(void* memory, size_t bytes);
  /// In either direction, once the launches before it have finished.
  void (*copy)(void* to, const void* from, size_t bytes);
  /// Makes a mere read of this memory an error, where the back end can, or allows it again.
  void (*fence)(void* memory, size_t bytes, bool closed) = [](void*, size_t, bool) {};
  /// Precedes each of a case's two runs, and may change whatever must not change the result.
  void (*prepare)(bool rerun) = [](bool) {};
  void* (*stream)() = []() -> void* { return nullptr; };
};

Backend host_backend(const std::string& name, const KernelSet* kernels);

/// Each test program links one definition of this.
const std::vector<Backend>& backends();

}  // namespace accelbench::kernels::testing
