#include "tests/emulator/emulated_kernels.hpp"

#include <mutex>
#include <stdexcept>
#include <string>

#include "kernels/gpu/operations.hpp"
#include "tests/emulator/machine.hpp"

namespace accelbench::kernels {
namespace {

std::mutex machine_mutex;

template <int kWaveWidth, auto kKernel, typename Op>
void at_width(const Op& op, Launch where) {
  const std::scoped_lock lock(machine_mutex);
  emulated::machine.wave_width = kWaveWidth;
  kKernel(op, where);
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define ACCELBENCH_AT_WAVE_WIDTH(name, Op) .name = at_width<kWaveWidth, emulated::name>,

template <int kWaveWidth>
constexpr KernelSet make_set(const char* name) {
  return {
      .name = name, .scratch_floats = emulated::scratch_floats, ACCELBENCH_KERNELS(ACCELBENCH_AT_WAVE_WIDTH)};
}

}  // namespace

const KernelSet& emulated_gpu_kernels(int wave_width) {
  static constexpr KernelSet kWave32 = make_set<32>("emulated_wave32");
  static constexpr KernelSet kWave64 = make_set<64>("emulated_wave64");
  if (wave_width != 32 && wave_width != 64) {
    throw std::invalid_argument("a wave has 32 or 64 lanes, not " + std::to_string(wave_width));
  }
  return wave_width == 32 ? kWave32 : kWave64;
}

void set_emulated_schedule(const EmulatedSchedule& schedule) {
  const std::scoped_lock lock(machine_mutex);
  emulated::machine.schedule = schedule;
}

}  // namespace accelbench::kernels
