// A function on a stack of its own, which can pause. A switch makes no system call, unlike swapcontext.
#pragma once

#include <cstddef>

namespace accelbench::kernels::emulated {

class Fibre {
 public:
  /// `body` starts at the first resume(), and neither returns nor throws.
  explicit Fibre(void (*body)());
  Fibre(const Fibre&) = delete;
  Fibre& operator=(const Fibre&) = delete;
  /// Abandons the body where it is, without unwinding.
  ~Fibre();

  /// Runs the body until it calls pause(). Fibres do not resume each other.
  void resume();
  static void pause();

 private:
  /// Where to go on from, and on which stack.
  struct Context {
    void* registers[5];
    const void* stack;
    size_t stack_bytes;
  };

  static void enter();
  static void switch_context(Context& from, Context& to, bool starts_fibre);

  static inline Fibre* running_ = nullptr;
  static inline Context caller_{};

  void (*body_)();
  void* mapping_;
  Context context_{};
  bool started_ = false;
};

}  // namespace accelbench::kernels::emulated
