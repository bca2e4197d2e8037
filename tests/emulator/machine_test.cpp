// The emulator itself: it does what a GPU does, and refuses what a GPU leaves undefined.
#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <thread>
#include <vector>

#include "tests/emulator/vendor.hpp"

namespace accelbench::kernels::emulated {
namespace {

std::string complaint_about(const std::function<void()>& kernel, unsigned threads = 128) {
  const char* rule = run_grid(2, threads, kernel);
  return rule == nullptr ? "" : rule;
}

class EmulatedMachine : public ::testing::Test {
  void SetUp() override {
    machine.wave_width = 64;
    machine.schedule = {};
  }
};

struct Cells {
  float values[128];
};

TEST_F(EmulatedMachine, ShufflesWithinAWave) {
  std::vector<float> seen(128);
  const auto kernel = [&] { seen[threadIdx.x] = shuffle_xor(static_cast<float>(threadIdx.x), 32); };
  EXPECT_EQ(complaint_about(kernel), "");
  for (int thread = 0; thread < 128; ++thread) EXPECT_EQ(seen[thread], thread ^ 32);
  machine.wave_width = 32;
  EXPECT_EQ(complaint_about(kernel), "a shuffle reaches outside its wave");
}

TEST_F(EmulatedMachine, SharedMemoryIsPoisonUntilABarrier) {
  for (const bool with_barrier : {true, false}) {
    int nans = 0;
    const auto kernel = [&] {
      shared_memory<Cells>().values[threadIdx.x] = 1;
      if (with_barrier) __syncthreads();
      nans += std::isnan(shared_memory<Cells>().values[threadIdx.x ^ 64]) ? 1 : 0;
    };
    EXPECT_EQ(complaint_about(kernel), "");
    EXPECT_EQ(nans, with_barrier ? 0 : 2 * 64);
  }
}

TEST_F(EmulatedMachine, RefusesDivergence) {
  const auto half_wave_shuffles = [] {
    if (threadIdx.x % 2 == 0) shuffle_xor(0, 2);
  };
  const auto one_wave_waits = [] {
    if (threadIdx.x < 64) __syncthreads();
  };
  EXPECT_EQ(complaint_about(half_wave_shuffles), "the lanes of a wave do not meet at one shuffle or barrier");
  EXPECT_EQ(complaint_about(one_wave_waits), "the waves of a block do not meet at one barrier");
  EXPECT_EQ(complaint_about([] { __syncthreads(); }), "");
}

TEST_F(EmulatedMachine, RefusesAMisalignedVector) {
  alignas(8) float values[3]{};
  EXPECT_EQ(complaint_about([&] { vector_at<double>(values + 1); }), "a vector access is misaligned");
}

TEST_F(EmulatedMachine, RefusesBlocksThatAGpuWould) {
  for (const unsigned threads : {0U, 96U, 2048U}) EXPECT_NE(complaint_about([] {}, threads), "");
}

TEST_F(EmulatedMachine, LaunchesFromSeveralThreadsTakeTurns) {
  const auto sum_ones = [](int wave_width) {
    const KernelSet& kernels = emulated_gpu_kernels(wave_width);
    const std::vector<float> ones(5000, 1);
    std::vector<float> scratch(kernels.scratch_floats(1));
    for (int launch = 0; launch < 50; ++launch) {
      float total = 0;
      kernels.sum_squares({DType::f32, std::ssize(ones), ones.data(), &total}, {nullptr, scratch.data()});
      EXPECT_EQ(total, 5000);
    }
  };
  const std::jthread other(sum_ones, 32);
  sum_ones(64);
}

}  // namespace
}  // namespace accelbench::kernels::emulated
