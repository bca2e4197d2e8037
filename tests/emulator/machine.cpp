#include "tests/emulator/machine.hpp"

#include <deque>

#include "tests/emulator/fibre.hpp"

namespace accelbench::kernels::emulated {
namespace {

constexpr unsigned kMaxThreads = 1024;

/// Why a thread paused.
struct Stop {
  enum class Kind { finished, barrier, shuffle };

  Kind kind;
  int detail;  ///< a barrier's line, or a shuffle's lane mask

  bool operator==(const Stop&) const = default;
};

const std::function<void()>* current_kernel = nullptr;
std::deque<Fibre> fibres;
Stop last_stop;
const char* broken_rule = nullptr;
float offered[kMaxThreads];
float received[kMaxThreads];

void stop(Stop reason) {
  last_stop = reason;
  fibres[machine.thread.x].pause();
}

void run_kernels_forever() {
  for (;;) {
    (*current_kernel)();
    stop({Stop::Kind::finished, 0});
  }
}

unsigned scheduled(unsigned turn, unsigned count) {
  return machine.schedule.backwards ? count - 1 - turn : turn;
}

/// Runs step(i) for each i below `count`. Each must stop for the same reason, or `rule` is broken.
template <typename Step>
void in_agreement(unsigned count, const char* rule, const Step& step) {
  Stop first{};
  for (unsigned turn = 0; turn < count && broken_rule == nullptr; ++turn) {
    step(scheduled(turn, count));
    if (turn == 0) first = last_stop;
    if (last_stop != first && broken_rule == nullptr) broken_rule = rule;
  }
}

/// Up to its next barrier, or its end.
void run_wave(unsigned wave) {
  const unsigned width = machine.wave_width;
  const unsigned first = wave * width;
  for (;;) {
    in_agreement(width, "the lanes of a wave do not meet at one shuffle or barrier", [&](unsigned lane) {
      machine.thread.x = first + lane;
      fibres[first + lane].resume();
    });
    if (broken_rule != nullptr || last_stop.kind != Stop::Kind::shuffle) return;
    for (unsigned lane = 0; lane < width; ++lane)
      received[first + lane] = offered[first + (lane ^ last_stop.detail)];
  }
}

void run_block(unsigned block) {
  machine.block.x = block;
  ++machine.blocks_started;
  const unsigned waves = machine.block_size.x / machine.wave_width;
  do {
    in_agreement(waves, "the waves of a block do not meet at one barrier", run_wave);
  } while (broken_rule == nullptr && last_stop.kind == Stop::Kind::barrier);
}

}  // namespace

const char* run_grid(unsigned blocks, unsigned threads, const std::function<void()>& kernel) {
  if (blocks == 0 || threads == 0 || threads > kMaxThreads || threads % machine.wave_width != 0) {
    return "the grid is empty, or its blocks are too large or not of whole waves";
  }
  while (fibres.size() < threads) fibres.emplace_back(run_kernels_forever, fibres.size());
  current_kernel = &kernel;
  machine.grid_size.x = blocks;
  machine.block_size.x = threads;
  broken_rule = nullptr;
  for (unsigned turn = 0; turn < blocks && broken_rule == nullptr; ++turn) run_block(scheduled(turn, blocks));
  if (broken_rule != nullptr) fibres.clear();  // they are in the middle of the kernel
  return broken_rule;
}

void wait_at_barrier(int line) { stop({Stop::Kind::barrier, line}); }

float shuffle_xor(float value, int lanes) {
  if (lanes < 0 || lanes >= machine.wave_width) fault("a shuffle reaches outside its wave");
  offered[machine.thread.x] = value;
  stop({Stop::Kind::shuffle, lanes});
  return received[machine.thread.x];
}

void fault(const char* rule) {
  broken_rule = rule;
  fibres[machine.thread.x].pause();
}

}  // namespace accelbench::kernels::emulated
