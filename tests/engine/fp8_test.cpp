#include <ATen/Context.h>
#include <ATen/ops/empty.h>
#include <gmock/gmock.h>

#include "engine/ops/gemms.hpp"
#include "tests/engine/late_collectives.hpp"

namespace accelbench {
namespace {

TEST(Fp8, HoldsTheCpuToTheRulesOfGpus) {
  const auto matrix = [](int64_t rows, int64_t columns, at::ScalarType type = at::kFloat8_e4m3fn) {
    return at::empty({rows, columns}, type);
  };
  EXPECT_NO_THROW(check_fp8_operands(matrix(5, 32, at::kFloat8_e5m2), matrix(16, 32).t()));
  EXPECT_THROW(check_fp8_operands(matrix(16, 32), matrix(32, 16)), c10::Error);
  EXPECT_THROW(check_fp8_operands(matrix(16, 24), matrix(16, 24).t()), c10::Error);
  EXPECT_THROW(check_fp8_operands(matrix(16, 32, at::kFloat8_e5m2), matrix(16, 32, at::kFloat8_e5m2).t()),
               c10::Error);
}

// Only a CPU with AMX shows the harm of oneDNN's fp8 GEMMs, so this holds the setting on the others.
TEST(Fp8, RunsWithoutOneDnnOnACpu) {
  for (const Precision precision : {Precision::fp8, Precision::bf16}) {
    cpu_runtime(small_job(precision));
    EXPECT_EQ(at::globalContext().userEnabledMkldnn(), precision == Precision::bf16);
  }
}

// Sharded weights are gathered in bf16 and quantised at each use. Replicated ones are quantised once an
// update.
TEST(Fp8, QuantisingWeightsOnceGivesTheSameLosses) {
  for (const bool has_lora : {false, true}) {
    Job job = small_job(Precision::fp8);
    job.topology.ranks = 2;
    job.grad_accum = 1;
    job.optimiser.clip_grad = 0;
    job.model.spec.tied_embeddings = false;
    if (has_lora) job.lora = {4, 8, {LoraTarget::q, LoraTarget::down}};
    const RunRecord once = train_on_threads(job);
    job.topology.shard_size = 2;
    expect_same_training(once, train_on_threads(job), {0, 1e-6});
  }
}

}  // namespace
}  // namespace accelbench
