// Makes a benchmark CASE/TYPE/BACKEND of each case that has a size to time. A CPU's run on one thread.
#include <benchmark/benchmark.h>

#include <chrono>

#include "tests/kernels/cases.hpp"

namespace accelbench::kernels::testing {
namespace {

/// Ends a check before it works out what the results should be.
struct Timed : std::exception {};

void time_case(benchmark::State& state, const Backend& backend, DType dtype, const Case& timed) {
  Trial trial(backend, {dtype});
  trial.divert([&](const std::function<void()>& reset, const std::function<void()>& launch) {
    while (state.KeepRunning()) {
      reset();  // some kernels work in place
      const auto start = std::chrono::steady_clock::now();
      launch();
      state.SetIterationTime(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    throw Timed();
  });
  try {
    timed.sweeps.front().check(trial, *timed.timed);
  } catch (const Timed&) {
    state.SetBytesProcessed(state.iterations() * trial.operand_bytes());
    if (timed.flops > 0)
      state.counters["flops"] = {timed.flops, benchmark::Counter::kIsIterationInvariantRate};
  }
}

}  // namespace
}  // namespace accelbench::kernels::testing

int main(int argc, char** argv) {
  using namespace accelbench::kernels;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  for (const testing::Backend& backend : testing::backends()) {
    for (const testing::Case& timed : testing::cases_of(backend)) {
      if (backend.kernels == nullptr || !timed.timed) continue;
      for (const auto& [dtype, name] : {std::pair(DType::bf16, "/bf16/"), {DType::f32, "/f32/"}}) {
        benchmark::RegisterBenchmark((timed.name + name + backend.name).c_str(), testing::time_case, backend,
                                     dtype, timed)
            ->UseManualTime()
            ->Unit(benchmark::kMicrosecond);
      }
    }
  }
  return benchmark::RunSpecifiedBenchmarks() > 0 ? 0 : 2;
}
