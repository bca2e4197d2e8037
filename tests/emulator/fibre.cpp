#include "tests/emulator/fibre.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <new>
#include <utility>

#include "tests/emulator/sanitizer.hpp"

namespace accelbench::kernels::emulated {
namespace {

constexpr size_t kGuardBytes = size_t{64} << 10;
constexpr size_t kMappingBytes = size_t{256} << 10;

/// Stacks that all ended at the same offset in a page would share a few cache sets.
size_t next_stagger() {
  static size_t fibres = 0;
  return fibres++ * 832 % 65536;
}

// The compiler's jump must be in another function than its target.
[[gnu::noinline, gnu::no_sanitize_address]] void jump_to(void** registers) {
  __builtin_longjmp(registers, 1);
}

[[gnu::noinline, gnu::no_sanitize_address]] void start_on(const void* stack, size_t bytes, void (*entry)()) {
  ucontext_t start;
  getcontext(&start);
  start.uc_stack.ss_sp = const_cast<void*>(stack);
  start.uc_stack.ss_size = bytes;
  start.uc_link = nullptr;
  makecontext(&start, entry, 0);
  setcontext(&start);
}

}  // namespace

Fibre::Fibre(void (*body)())
    : body_(body),
      mapping_(mmap(nullptr, kMappingBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (mapping_ == MAP_FAILED || mprotect(mapping_, kGuardBytes, PROT_NONE) != 0) throw std::bad_alloc();
  context_.stack = static_cast<char*>(mapping_) + kGuardBytes;
  context_.stack_bytes = kMappingBytes - kGuardBytes - next_stagger();
}

Fibre::~Fibre() {
  fence_memory(mapping_, kMappingBytes, false);
  munmap(mapping_, kMappingBytes);
}

void Fibre::enter() {
  finish_stack_switch(nullptr, &caller_.stack, &caller_.stack_bytes);
  running_->body_();
}

[[gnu::noinline, gnu::no_sanitize_address]] void Fibre::switch_context(Context& from, Context& to,
                                                                       bool starts_fibre) {
  void* sanitizer_state = nullptr;
  start_stack_switch(&sanitizer_state, to.stack, to.stack_bytes);
  if (__builtin_setjmp(from.registers) == 0) {
    if (starts_fibre) start_on(to.stack, to.stack_bytes, enter);
    jump_to(to.registers);
  }
  // Fibres are only ever resumed by the caller, which may be on another thread than last time.
  const bool is_fibre = &from != &caller_;
  finish_stack_switch(sanitizer_state, is_fibre ? &caller_.stack : nullptr,
                      is_fibre ? &caller_.stack_bytes : nullptr);
}

void Fibre::resume() {
  running_ = this;
  switch_context(caller_, context_, !std::exchange(started_, true));
}

void Fibre::pause() { switch_context(running_->context_, caller_, false); }

}  // namespace accelbench::kernels::emulated
