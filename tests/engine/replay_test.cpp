// That each operation declares all that it reads and writes, so that code which names none can run it again.
#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>
#include <gmock/gmock.h>

#include <set>

#include "engine/ops/backend_stack.hpp"
#include "tests/engine/training.hpp"

namespace accelbench {
namespace {

/// Runs each operation again on the reference backend, from float64 copies of its operands.
struct Replayer final : Backend {
  void run(Op& op) override {
    Op exact = with_operands(op, [](const Tensor& x) {
      return x.is_floating_point() && x.element_size() > 1 ? x.to(at::kDouble) : x.clone();
    });
    reference_backend()->run(exact);
    inner->run(op);
    kinds.insert(op.index());
    const Operands found = operands_of(op);
    const Operands expected = operands_of(exact);
    ASSERT_EQ(found.size(), expected.size());
    for (size_t i = 0; i < found.size(); ++i) {
      if (found[i].access == Access::read) continue;
      const Tensor right = expected[i].tensor->to(at::kDouble);
      EXPECT_LE((found[i].tensor->to(at::kDouble) - right).norm().item<double>(),
                tolerance * right.norm().item<double>())
          << profile_name(op) << ", " << found[i].name;
      if (!right.equal(right.to(at::kFloat).to(at::kDouble))) finer_than_fp32.insert(profile_name(op));
    }
  }

  std::unique_ptr<Backend> inner;
  double tolerance = 0;
  std::set<size_t> kinds;
  std::set<std::string> finer_than_fp32;
};

void replay_a_step(const Job& job, Replayer& replayer) {
  const Runtime runtime = cpu_runtime(job);
  const bool is_fp8 = job.execution.precision == Precision::fp8;
  replayer.tolerance = is_fp8 ? 2e-2 : 1e-5;
  replayer.inner =
      fused_backend({Gemms(runtime.gemm_mode, runtime.cpu_kernels), tiled_attention(*runtime.cpu_kernels)},
                    *runtime.kernels, at::kCPU, {job.model.spec.hidden_size});
  const auto in_fp8 = fp8_backend(replayer, runtime.fp8);
  Backend& backend = is_fp8 ? *in_fp8 : replayer;
  const JobLayout layout(job);
  const std::vector<ParameterGroup> groups = allocate_parameters(layout, job.execution.precision, 0, runtime);
  for (const ParameterGroup& group : groups) initialise(group, job, nullptr, backend);
  train_micro_batch(job, layout, groups, backend, runtime);
  const ParameterGroup& last = groups.back();
  backend.call(SumSquares{last.site(), last.grad, at::empty({})});
  backend.call(AdamW{last.site(),
                     last.master,
                     last.grad,
                     last.first_moment,
                     last.second_moment,
                     {},
                     at::full({3}, 0.5),
                     at::full({}, 0.5)});
}

TEST(Replay, EveryOperationRunsAgainInFloat64FromItsOperandsAlone) {
  Replayer replayer;
  Job job = small_job(Precision::fp32);
  replay_a_step(job, replayer);
  EXPECT_THAT(replayer.finer_than_fp32,
              testing::IsSupersetOf({"norm", "norm backward", "qkv", "qkv backward", "rope", "attention",
                                     "attention backward", "swiglu", "swiglu backward", "loss",
                                     "gradient norm", "adamw"}));
  job.lora = {4, 8, {LoraTarget::q, LoraTarget::down}};
  replay_a_step(job, replayer);
  replay_a_step(small_job(Precision::fp8), replayer);
  replay_a_step(mixture_job(Precision::fp32), replayer);
  EXPECT_EQ(replayer.kinds.size(), std::variant_size_v<Op>);
}

}  // namespace
}  // namespace accelbench
