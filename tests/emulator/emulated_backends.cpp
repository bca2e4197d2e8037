// The emulated GPUs for the cases of tests/kernels. A rerun goes in the opposite order, so a race changes
// bits.
#include "tests/emulator/emulated_kernels.hpp"
#include "tests/emulator/sanitizer.hpp"
#include "tests/kernels/backend.hpp"

namespace accelbench::kernels::testing {
namespace {

template <int64_t kMaxBlocks = EmulatedSchedule{}.max_blocks>
Backend emulated_backend(const std::string& name, int wave_width) {
  Backend backend = host_backend(name, &emulated_gpu_kernels(wave_width));
  backend.fence = emulated::fence_memory;
  backend.prepare = [](bool rerun) { set_emulated_schedule({.backwards = rerun, .max_blocks = kMaxBlocks}); };
  return backend;
}

}  // namespace

const std::vector<Backend>& backends() {
  static const std::vector<Backend> list{emulated_backend("wave32", 32), emulated_backend("wave64", 64),
                                         emulated_backend<2>("small_grid", 64)};
  return list;
}

}  // namespace accelbench::kernels::testing
