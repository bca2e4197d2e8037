// That the audit sees one wrong element in any result of any operation, and changes nothing.
#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>
#include <ATen/ops/randn.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <set>

#include "engine/audit/auditor.hpp"
#include "engine/audit/checks.hpp"
#include "engine/ops/library_backend.hpp"
#include "engine/training_step.hpp"
#include "tests/engine/late_collectives.hpp"

namespace accelbench {
namespace {

/// Runs an operation rightly, and then calls `spoil`.
struct Spoiler final : Backend {
  void run(Op& op) override {
    sound->run(op);
    spoil(op);
  }

  std::unique_ptr<Backend> sound = reference_backend();
  std::function<void(Op&)> spoil = [](Op&) {};
};

/// Keeps a copy of the first call of each kernel that has each set of operands.
struct Collector final : Backend {
  void run(Op& op) override {
    std::string key = prefix + kernel_name(op);
    for (const Operand& operand : operands_of(op))
      key += fmt::format(" {}{}", operand.name, static_cast<int>(operand.access));
    if (!calls.contains(key) &&
        (prefix.empty() || (site_of(op).layer == 1 && kernel_name(op) != "attention")))
      calls.emplace(key, with_operands(op, [](const Tensor& x) { return x.clone(); }));
    sound->run(op);
  }

  std::unique_ptr<Backend> sound = reference_backend();
  std::string prefix;
  std::map<std::string, Op> calls;
};

std::map<std::string, Op> calls_of_a_step() {
  Collector collector;
  for (const Precision precision : {Precision::bf16, Precision::fp8}) {
    for (const bool has_lora : {false, true}) {
      Job job = small_job(precision, Kernels::reference);
      job.model.spec.init_stddev = 0.2;
      if (has_lora) job.lora = {4, 12, {LoraTarget::q}};
      const Runtime runtime = cpu_runtime(job);
      const auto in_fp8 = fp8_backend(collector, runtime.fp8);
      Backend& backend = precision == Precision::fp8 ? *in_fp8 : collector;
      const JobLayout layout(job);
      const std::vector<ParameterGroup> groups = allocate_parameters(layout, precision, 0, runtime);
      for (const ParameterGroup& group : groups) initialise(group, job, nullptr, backend);
      if (has_lora) groups.back().bf16_copy.normal_();
      train_micro_batch(job, layout, groups, backend, runtime);
      const ParameterGroup& group = groups[groups.size() - 2];
      if (has_lora) continue;
      backend.call(SumSquares{group.site(), group.grad, at::empty({})});
      backend.call(AdamW{group.site(), group.master, group.grad, group.first_moment, group.second_moment,
                         group.bf16_copy.clone(), at::full({3}, 0.5), at::full({}, 0.5)});
    }
  }
  for (const bool normalises : {false, true}) {
    collector.prefix = normalises ? "normalised mixture: " : "mixture: ";
    Job job = mixture_job(Precision::bf16, Kernels::reference);
    job.model.spec.init_stddev = 0.2;
    job.model.spec.layers[1].mlp.mixture->normalises = normalises;
    job.routing = normalises ? Routing::learned : Routing::balanced;
    const Runtime runtime = cpu_runtime(job);
    const JobLayout layout(job);
    const std::vector<ParameterGroup> groups = allocate_parameters(layout, Precision::bf16, 0, runtime);
    for (const ParameterGroup& group : groups) initialise(group, job, nullptr, *collector.sound);
    train_micro_batch(job, layout, groups, collector, runtime);
  }
  return collector.calls;
}

/// Adds the largest magnitude to an element a third of the way in, or takes it away if that is nearer to
/// zero.
void spoil_one_element(const Tensor& result) {
  const Tensor values = result.to(at::kFloat, false, /*copy=*/true).contiguous();
  const Tensor element = values.view(-1)[values.numel() / 3];
  element.add_(values.abs().max() * (element.item<float>() > 0 ? -1 : 1));
  result.copy_(values);
}

/// With REPRODUCERS set, it leaves a reproducer of each result as it should be, for tests/cli to run.
TEST(Audit, NamesOneWrongElementOfEachResultOfEachOperation) {
  const char* folder = std::getenv("REPRODUCERS");
  std::set<size_t> kinds;
  int cases = 0;
  for (auto& [key, call] : calls_of_a_step()) {
    kinds.insert(call.index());
    Spoiler spoiler;
    Auditor auditor(spoiler, Kernels::fused);
    const auto rehearse = [&, &recorded = call] {
      Op op = with_operands(recorded, [](const Tensor& x) { return x.clone(); });
      auditor.run(op);
    };
    const auto never = [] { return false; };
    const recorded::Audit healthy = auditor.check(rehearse, never).audit;
    EXPECT_FALSE(healthy.has_failed()) << key << ": " << healthy.text();

    std::set<std::string> results;
    if (std::holds_alternative<Attention>(call)) results = {"out"};
    for (const Operand& operand : operands_of(call)) {
      if (operand.access != Access::read) results.emplace(operand.name);
    }
    for (const std::string& name : results) {
      SCOPED_TRACE(fmt::format("{} of {}", name, key));
      Tensor right;
      spoiler.spoil = [&](Op& op) {
        const Operands operands = operands_of(op);
        const Tensor& result = *std::ranges::find(operands, name, &Operand::name)->tensor;
        spoil_one_element(result);
      };
      Auditor::Findings found = auditor.check(rehearse, never);
      ASSERT_TRUE(found.audit.has_failed());
      EXPECT_EQ(found.audit.first_failure->tensor, name);
      if (folder == nullptr) continue;
      auditor.capture(rehearse, &found);
      spoiler.spoil = [&](Op& op) {
        right = audit::Reproducer(op, *found.audit.first_failure).parts.at("recorded");
      };
      rehearse();
      found.reproducer->parts["recorded"] = right;
      audit::save_reproducer(fmt::format("{}/{}", folder, ++cases),
                             {{"failure", audit_json(found.audit)["first_failure"]}}, found.reproducer);
    }
  }
  EXPECT_EQ(kinds.size(), std::variant_size_v<Op>);
}

recorded::Audit audit_of(const Op& given, const std::function<void(Op&)>& spoil) {
  Spoiler spoiler;
  spoiler.spoil = spoil;
  Auditor auditor(spoiler, Kernels::fused);
  Op op = given;
  return auditor.check([&] { auditor.run(op); }, [] { return false; }).audit;
}

TEST(Audit, EveryElementOfALargeGemmCounts) {
  const auto random = [](int64_t rows, int64_t columns) {
    return at::randn({rows, columns}).to(at::kBFloat16);
  };
  const Linear op{{Operation::down, 0}, random(2050, 64), random(2051, 64), {}, random(2050, 2051)};
  for (const auto& [row, column] : {std::pair(0, 0), {2049, 2050}, {777, 2050}, {1025, 128}}) {
    for (const double error : {16.0, double{NAN}}) {  // twice the results' root mean square
      const auto failure = audit_of(op, [&, at = std::pair(row, column)](Op&) {
                             op.y[at.first][at.second].add_(error);
                           }).first_failure;
      ASSERT_TRUE(failure) << row << ", " << column;
      EXPECT_EQ(failure->index[0], row);
      EXPECT_EQ(failure->index[1] / 128, column / 128);
    }
  }
}

TEST(Audit, AnInputThatIsNotFiniteIsNoFaultOfItsReader) {
  const Linear op{{Operation::down, 0}, at::randn({40, 64}), at::randn({50, 64}), {}, at::randn({40, 50})};
  op.x[7][3].fill_(NAN);
  EXPECT_FALSE(audit_of(op, [](Op&) {}).has_failed());
  EXPECT_TRUE(audit_of(op, [&](Op&) { op.y[9][3].add_(8); }).has_failed());
}

TEST(Audit, ChecksBothEndsOfASequenceThatIsTooLongToComputeWhole) {
  constexpr int64_t kLength = 24'000;
  const auto random = [] { return at::randn({1, kLength, 1, 2}); };
  const Attention op{{Operation::attention, 0}, random(), random(), random(), kLength};
  Attention done = reference_backend()->call(op);
  const audit::Checks checks = audit::check_attention(done);
  EXPECT_LE(checks[0].score().value, 1);
  for (const auto& [row, error] : {std::pair(int64_t{3}, 0.5), {kLength - 1, 0.5}, {5000, NAN}}) {
    const Tensor before = done.out[row].clone();
    done.out[row][0].add_(error);
    EXPECT_GT(checks[0].score().value, 1) << row;
    done.out[row].copy_(before);
  }
}

TEST(Audit, ChangesNoBitOfTraining) {
  for (const Precision precision : {Precision::bf16, Precision::bf16_pure, Precision::fp8}) {
    Job job = small_job(precision);
    Training plain(job, cpu_runtime(job));
    job.execution.fingerprint = true;
    Training audited(job, cpu_runtime(job));
    audited.trainer->isolated_fingerprint();
    for (int step = 0; step < 4; ++step) {
      EXPECT_FALSE(audited.audit().has_failed());
      for (const Training* training : {&plain, &audited})
        training->trainer->submit_step([] { return false; });
      EXPECT_EQ(audited.trainer->state_digest(), plain.trainer->state_digest());
    }
  }
}

/// Loses one element of a large result on one rank.
class LossyCollectives final : public Collectives {
 public:
  LossyCollectives(Meeting& meeting, int64_t rank, std::string lossy)
      : Collectives(rank, std::ssize(meeting.inputs)), sound_(meeting, rank), lossy_(std::move(lossy)) {}

  Pending all_reduce(const Tensor& values) override {
    return spoiled("all_reduce", sound_.all_reduce(values), values);
  }
  Pending reduce_scatter(const Tensor& whole) override {
    return spoiled("reduce_scatter", sound_.reduce_scatter(whole), share(whole, rank()));
  }
  Pending all_gather(const Tensor& whole) override {
    return spoiled("all_gather", sound_.all_gather(whole), whole);
  }
  Pending broadcast(const Tensor& values, int64_t from_rank) override {
    return sound_.broadcast(values, from_rank);
  }

 private:
  Pending spoiled(const std::string& name, const Pending& pending, const Tensor& result) const {
    if (name != lossy_ || rank() != 1 || result.scalar_type() == at::kDouble) return pending;
    return [=] {
      pending();
      spoil_one_element(result);
    };
  }

  LateCollectives sound_;
  std::string lossy_;
};

TEST(Audit, NamesACollectiveThatLosesAnElement) {
  for (const std::string lossy : {"", "all_reduce", "reduce_scatter", "all_gather"}) {
    Job job = small_job(Precision::bf16);
    job.topology = {3, lossy == "all_reduce" ? 1 : 3};
    job.execution.reduces_in_bf16 = job.topology.shard_size > 1;
    const Runtime runtime = cpu_runtime(job);
    Meeting meeting(3);
    std::array<recorded::Audit, 3> audits;
    std::vector<std::jthread> threads(3);
    for (int64_t rank = 0; rank < 3; ++rank) {
      threads[rank] = std::jthread([&, rank] {
        Mesh mesh{std::make_shared<LossyCollectives>(meeting, rank, lossy)};
        (job.topology.shard_size > 1 ? mesh.shards : mesh.replicas) = mesh.world;
        audits[rank] = Training(job, runtime, mesh).audit();
      });
    }
    threads.clear();
    EXPECT_EQ(audits[1].first_failure.value_or(recorded::AuditFailure()).operation, lossy);
    EXPECT_FALSE(audits[0].has_failed()) << audits[0].text();
  }
}

}  // namespace
}  // namespace accelbench
