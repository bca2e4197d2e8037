// Device memory is address space that cannot be read or written, so a host access to it is a segfault.
#pragma once

#include <cstddef>

namespace null_cuda {

/// Whether all of these bytes lie in one allocation.
bool is_on_device(const void* pointer, size_t bytes = 1);
bool is_pinned(const void* pointer, size_t bytes = 1);

}  // namespace null_cuda
