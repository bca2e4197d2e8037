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

struct Stack {
  const void* bottom = nullptr;
  size_t bytes = 0;

  void* end() const { return static_cast<char*>(const_cast<void*>(bottom)) + bytes; }
};

/// Returns the state that finish_stack_switch() takes, once this stack runs again.
inline void* start_stack_switch(Stack to) {
  void* state = nullptr;
  if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(&state, to.bottom, to.bytes);
  return state;
}

/// Returns the stack that ran before.
inline Stack finish_stack_switch(void* state) {
  Stack from;
  if (__sanitizer_finish_switch_fiber != nullptr)
    __sanitizer_finish_switch_fiber(state, &from.bottom, &from.bytes);
  return from;
}

}  // namespace accelbench::kernels::emulated
