// Hints to AddressSanitizer. They do nothing in a program that is not linked with it.
#pragma once

#include <cstddef>

extern "C" {
// NOLINTBEGIN(readability-identifier-naming)
[[gnu::weak]] void __asan_poison_memory_region(const volatile void* memory, size_t bytes);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* memory, size_t bytes);
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** state, const void* stack, size_t bytes);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* state, const void** old_stack, size_t* old_bytes);
// NOLINTEND(readability-identifier-naming)
}

namespace accelbench::kernels::emulated {

/// While it is closed, any access to this memory ends the program.
inline void fence_memory(void* memory, size_t bytes, bool closed) {
  const auto mark = closed ? __asan_poison_memory_region : __asan_unpoison_memory_region;
  if (mark != nullptr) mark(memory, bytes);
}

inline void start_stack_switch(void** state, const void* stack, size_t bytes) {
  if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(state, stack, bytes);
}

inline void finish_stack_switch(void* state, const void** old_stack, size_t* old_bytes) {
  if (__sanitizer_finish_switch_fiber != nullptr)
    __sanitizer_finish_switch_fiber(state, old_stack, old_bytes);
}

}  // namespace accelbench::kernels::emulated
