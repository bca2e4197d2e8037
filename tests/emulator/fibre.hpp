// A function on a stack of its own, which can pause. It is Boost's fiber, with the hints that
// AddressSanitizer needs: Boost gives those only with ucontext, whose every switch is a system call.
#pragma once

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#include "tests/emulator/sanitizer.hpp"

namespace accelbench::kernels::emulated {

class Fibre {
 public:
  /// `body` starts at the first resume(), and neither returns nor throws. Stacks that all ended at the same
  /// offset in a page would share a few cache sets, so `number` staggers them.
  Fibre(void (*body)(), size_t number) {
    boost::context::protected_fixedsize_stack allocator(size_t{192} << 10);
    const boost::context::stack_context mapped = allocator.allocate();
    stack_ = {static_cast<char*>(mapped.sp) - mapped.size, mapped.size - number * 832 % 65536};
    const boost::context::preallocated top(stack_.end(), stack_.bytes, mapped);
    fibre_ = {std::allocator_arg, top, allocator, [this, body](boost::context::fiber&& caller) {
                caller_ = std::move(caller);
                caller_stack_ = finish_stack_switch(nullptr);
                body();
                return std::move(caller_);
              }};
  }

  /// Unwinds the body where it is.
  ~Fibre() {
    void* state = start_stack_switch(stack_);
    fibre_ = {};
    const Stack own = finish_stack_switch(state);
    finish_stack_switch(start_stack_switch(own));  // Boost came back without a hint
    fence_memory(const_cast<void*>(stack_.bottom), stack_.bytes, false);
  }

  /// Runs the body until it calls pause(). Fibres do not resume each other.
  void resume() {
    void* state = start_stack_switch(stack_);
    fibre_ = std::move(fibre_).resume();
    finish_stack_switch(state);
  }

  /// The next resume() may come from another thread, and so from another stack.
  void pause() {
    void* state = start_stack_switch(caller_stack_);
    caller_ = std::move(caller_).resume();
    caller_stack_ = finish_stack_switch(state);
  }

 private:
  Stack stack_;
  Stack caller_stack_;
  boost::context::fiber fibre_;
  boost::context::fiber caller_;
};

}  // namespace accelbench::kernels::emulated
