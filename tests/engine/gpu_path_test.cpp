// The engine's GPU path, on emulated kernels.
#include <ATen/record_function.h>
#include <gmock/gmock.h>

#include <set>

#include "tests/engine/training.hpp"

namespace accelbench {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class GpuPath : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Wave, GpuPath, testing::Values(32, 64), testing::PrintToStringParamName());

TEST_P(GpuPath, TrainsAsTheReferenceDoes) {
  for (const auto& [precision, tolerances] : {std::pair(Precision::fp32, Tolerances{1e-5, 1e-4}),
                                              {Precision::bf16, {1e-3, 2e-2}},
                                              {Precision::bf16_pure, {1e-3, 2e-2}},
                                              {Precision::fp8, {1e-2, 1e-1}}}) {
    SCOPED_TRACE(name_of(precision));
    Job job = small_job(precision);
    job.execution.keeps_inputs = 1;
    const Job reference = small_job(precision, Kernels::reference);
    Training emulated(job, emulated_runtime(job, GetParam()));
    expect_same_training(emulated.run(), Training(reference, cpu_runtime(reference)).run(), tolerances);
    EXPECT_EQ(emulated.trainer->facts().kernel_set, kernels::emulated_gpu_kernels(GetParam()).name);
  }
}

TEST_P(GpuPath, TrainsAMixtureAsTheReferenceDoes) {
  for (const auto& [precision, tolerances] :
       {std::pair(Precision::fp32, Tolerances{1e-5, 1e-4}), {Precision::bf16, {1e-3, 2e-2}}}) {
    SCOPED_TRACE(name_of(precision));
    Job job = mixture_job(precision);
    Job reference = mixture_job(precision, Kernels::reference);
    // In bf16 a near-tie would set the two apart.
    if (precision == Precision::bf16) job.routing = reference.routing = Routing::balanced;
    Runtime runtime = emulated_runtime(job, GetParam());
    runtime.has_grouped_gemm = true;
    Training emulated(job, runtime);
    const recorded::Audit audit = emulated.audit();
    EXPECT_FALSE(audit.has_failed()) << audit.text();
    expect_same_training(emulated.run(), Training(reference, cpu_runtime(reference)).run(), tolerances);
    EXPECT_EQ(emulated.trainer->facts().expert_gemms, precision == Precision::bf16 ? "grouped" : "loop");
  }
}

/// The operators that `work` calls, at any depth but inside the scaled product: that reads its scales on a
/// CPU, and takes their addresses on a GPU.
std::set<std::string> operators_in(const std::function<void()>& work) {
  static std::set<std::string> seen;
  static constexpr std::string_view kScaledProduct = "aten::_scaled_mm";
  static bool is_in_scaled_product = false;
  const auto enter = [](const at::RecordFunction& call) -> std::unique_ptr<at::ObserverContext> {
    if (!is_in_scaled_product) seen.insert(call.name());
    if (call.name() == kScaledProduct) is_in_scaled_product = true;
    return nullptr;
  };
  const auto leave = [](const at::RecordFunction& call, at::ObserverContext*) {
    if (call.name() == kScaledProduct) is_in_scaled_product = false;
  };
  const at::CallbackHandle handle = at::addThreadLocalCallback(at::RecordFunctionCallback(enter, leave));
  work();
  at::removeCallback(handle);
  return std::exchange(seen, {});
}

TEST_P(GpuPath, AStepReadsNoScalarBack) {
  // On a GPU each of these waits for the device.
  const auto waits = testing::AnyOf("aten::item", "aten::_local_scalar_dense", "aten::equal", "aten::nonzero",
                                    "aten::masked_select", "aten::bincount", HasSubstr("unique"));
  for (const Precision precision : {Precision::bf16, Precision::fp8}) {
    SCOPED_TRACE(name_of(precision));
    Job job = small_job(precision);
    job.execution.fingerprint = true;
    job.execution.keeps_inputs = 1;
    Training training(job, emulated_runtime(job, GetParam()));
    const auto in_steps = operators_in([&] {
      for (int step = 0; step < 4; ++step) training.trainer->submit_step([] { return false; });
      training.trainer->take_finished();
    });
    EXPECT_THAT(in_steps, Contains("aten::mm"));
    EXPECT_THAT(in_steps, Not(Contains(waits)));
    EXPECT_THAT(operators_in([&] { training.trainer->evaluate(training.data.held_out); }), Contains(waits));
  }
}

TEST_P(GpuPath, PassesTheAudit) {
  for (const Precision precision : {Precision::fp32, Precision::bf16, Precision::bf16_pure, Precision::fp8}) {
    const Job job = small_job(precision);
    const recorded::Audit audit = Training(job, emulated_runtime(job, GetParam())).audit();
    EXPECT_FALSE(audit.has_failed()) << name_of(precision) << ": " << audit.text();
    EXPECT_GE(audit.kernels.size(), 15);
  }
}

TEST(Layers, EachHasItsOwnRope) {
  Job job = small_job(Precision::fp32);
  job.total_steps = 1;
  job.execution.fingerprint = true;
  const auto rotated = [&](int64_t layer) {
    Training training(job, cpu_runtime(job));
    training.run();
    const recorded::Fingerprint found = training.trainer->fingerprint();
    return std::map(found.begin(), found.end()).at({Direction::forward, layer, "rope"}).projections;
  };
  const auto first = rotated(0);
  const auto second = rotated(1);
  job.model.spec.layers[1].attention.rope.theta = 100;
  EXPECT_EQ(rotated(0), first);
  EXPECT_NE(rotated(1), second);
}

TEST(Activations, KeepingThemOrComputingThemAgainGivesTheSameBits) {
  for (const Precision precision : {Precision::bf16, Precision::fp8}) {
    for (const bool has_lora : {false, true}) {
      Job job = small_job(precision);
      job.model.spec.layers.resize(3, job.model.spec.layers.back());
      job.total_steps = 4;
      if (has_lora) job.lora = {4, 8, {LoraTarget::v, LoraTarget::o, LoraTarget::down}};
      const RunRecord expected = Training(job, cpu_runtime(job)).run();
      for (const auto& [recompute, keeps_inputs] : {std::pair(0, 1), {0, 3}, {2, 1}, {3, 3}}) {
        SCOPED_TRACE(
            fmt::format("{}, LoRA {}, {}, {}", name_of(precision), has_lora, recompute, keeps_inputs));
        job.execution.recompute = recompute;
        job.execution.keeps_inputs = keeps_inputs;
        expect_same_training(Training(job, cpu_runtime(job)).run(), expected, {0, 0});
      }
    }
  }
}

TEST(Activations, AMixturesAreTheSameKeptOrComputedAgain) {
  for (const bool has_lora : {false, true}) {
    Job job = mixture_job(Precision::bf16);
    std::vector<LayerSpec>& layers = job.model.spec.layers;
    layers = {layers[0], layers[1], layers[0], layers[1]};
    job.total_steps = 4;
    if (has_lora) job.lora = {4, 8, {LoraTarget::gate, LoraTarget::up, LoraTarget::down}};
    const RunRecord expected = Training(job, cpu_runtime(job)).run();
    for (const auto& [recompute, keeps_inputs] : {std::pair(0, 4), {3, 0}, {4, 4}}) {
      SCOPED_TRACE(fmt::format("LoRA {}, {}, {}", has_lora, recompute, keeps_inputs));
      job.execution.recompute = recompute;
      job.execution.keeps_inputs = keeps_inputs;
      expect_same_training(Training(job, cpu_runtime(job)).run(), expected, {0, 0});
    }
  }
}

TEST(Logits, AGpusLongChunksGiveTheSameLosses) {
  Job job = small_job(Precision::fp32, Kernels::reference);
  job.model.spec.vocab_size = 131'073;
  job.model.spec.hidden_size = 8;
  job.seq_len = 144;
  job.grad_accum = 1;
  job.total_steps = 2;
  job.optimiser.lr_warmup = 0;
  ASSERT_EQ(logit_chunk_tokens(job, /*on_gpu=*/false), 256);
  ASSERT_EQ(logit_chunk_tokens(job, /*on_gpu=*/true), 288);
  expect_same_training(Training(job, emulated_runtime(job, 32)).run(), Training(job, cpu_runtime(job)).run(),
                       {1e-6, 1e-5});
}

TEST(Gemms, RoundingAWeightGradientBeforeAddingItChangesLittle) {
  const Job job = small_job(Precision::bf16);
  Runtime added = cpu_runtime(job);
  Runtime widened = added;
  added.gemm_mode = GemmMode::added;
  widened.gemm_mode = GemmMode::widened;
  const RunRecord expected = Training(job, widened).run();
  expect_same_training(Training(job, added).run(), expected, {1e-3, 2e-2});
  expect_same_training(Training(job, cpu_runtime(job)).run(), expected, {1e-3, 2e-2});
}

}  // namespace
}  // namespace accelbench
