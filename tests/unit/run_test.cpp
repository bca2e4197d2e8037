// The benchmark loops and the rates that come of them, on a mock device.
#include <gmock/gmock.h>

#include <chrono>
#include <cmath>
#include <thread>
#include <utility>

#include "accelbench/error.hpp"
#include "bench/run.hpp"
#include "bench/throughput.hpp"
#include "tests/unit/fake_tree.hpp"
#include "util/digest.hpp"
#include "util/output_file.hpp"

namespace accelbench {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Like a GPU, it does its steps only when the host waits for them.
struct LazyTrainer final : Trainer {
  static constexpr double kStepSeconds = 0.002;

  void submit_step(const StopRequest& /*is_stop_asked*/) override {
    if (submitted == failing_step) throw RunFailed("out of memory");
    ++submitted;
    calls += 's';
  }
  void synchronize() override {
    calls += '|';
    for (; done < submitted; ++done) {
      std::this_thread::sleep_for(std::chrono::duration<double>(kStepSeconds));
      finished.push_back({.loss = 1, .grad_norm = done == nan_step ? NAN : 1.0});
    }
  }
  std::vector<StepRecord> take_finished() override { return std::exchange(finished, {}); }
  double evaluate(const SampleRange&) override {
    calls += 'e';
    return 2;
  }
  void save_weights(const std::filesystem::path&) override {}
  recorded::Fingerprint fingerprint() override { return {}; }
  recorded::Fingerprint isolated_fingerprint() override { return {}; }
  std::optional<recorded::Audit> audit(const AuditRequest&) override {
    calls += 'a';
    return recorded::Audit{
        submitted == wrong_step ? recorded::AuditVerdict::fail : recorded::AuditVerdict::pass, {submitted}};
  }
  EngineFacts facts() const override { return {}; }
  std::vector<OperationSpan> profiled_spans() override { return {}; }
  std::string save_state(const std::filesystem::path& path) override {
    calls += 'c';
    write_file(path, "state");
    return Digest().add("state").hex();
  }
  void load_state(const std::vector<std::filesystem::path>&, int64_t step) override {
    submitted = done = step;
  }
  std::string state_digest() override { return ""; }

  RunRecord run(const RunPlan& plan, const SampleRange& held_out = {}, Checkpoints* checkpoints = nullptr) {
    return run_training(*this, plan, held_out,
                        {ranks,
                         warnings,
                         {},
                         checkpoints,
                         [&](bool entering) { calls += entering ? '[' : ']'; },
                         nullptr,
                         audits});
  }

  Ranks ranks;
  Warnings warnings;
  int64_t nan_step = -1;
  int64_t failing_step = -1;
  int64_t wrong_step = -1;
  std::optional<AuditRequest> audits;
  int64_t submitted = 0;
  int64_t done = 0;
  std::string calls;
  std::vector<StepRecord> finished;
};

constexpr RunPlan kPlan{.untimed_steps = 2, .replicates = 3, .steps_per_replicate = 4};

TEST(Run, TimesFromIdleDeviceToIdleDeviceAndNeverAnEvaluation) {
  LazyTrainer trainer;
  const RunRecord record = trainer.run(
      {.untimed_steps = 2, .replicates = 2, .steps_per_replicate = 3, .eval_every = 4}, {.count = 1});
  EXPECT_EQ(trainer.calls, "|ss||[ss|]e|[s|]|[sss|]e");
  EXPECT_EQ(record.steps.size(), 8);
  EXPECT_THAT(record.replicate_seconds, ElementsAre(testing::Ge(3 * LazyTrainer::kStepSeconds),
                                                    testing::Ge(3 * LazyTrainer::kStepSeconds)));
}

TEST(Run, AuditsBeforeTheFirstStepAndOutsideEveryTimedRegion) {
  LazyTrainer trainer;
  trainer.audits.emplace();
  trainer.wrong_step = 0;
  const RunRecord record = trainer.run({.replicates = 2, .steps_per_replicate = 1});
  EXPECT_EQ(trainer.calls, "a|[s|]|[s|]");
  EXPECT_TRUE(record.audit->has_failed());
  EXPECT_EQ(record.status, Status::complete);
}

TEST(Run, ABurnInAuditsAgainAndKeepsALateFailure) {
  LazyTrainer trainer;
  trainer.audits.emplace();
  trainer.wrong_step = 4;
  // Each replicate takes over a quarter of this.
  const RunRecord record = trainer.run({.replicates = 3, .steps_per_replicate = 2, .duration_s = 0.008});
  EXPECT_EQ(trainer.calls, "a|[ss|]a|[ss|]a|[ss|]a");
  EXPECT_THAT(record.audit->steps, ElementsAre(0, 2, 4, 6));
  EXPECT_TRUE(record.audit->has_failed());
}

TEST(BurnIn, WarnsOfAFallInSpeedAndNotOfNoise) {
  for (const double slowing : {0.0, 0.1}) {
    Throughput rates;
    for (int step = 0; step < 400; ++step)
      rates.step_times_s.push_back(1 + (step >= 300 ? slowing : 0) + 0.01 * std::sin(step));
    Warnings warnings;
    const recorded::BurnIn found = measure_burn_in({}, rates, warnings);
    EXPECT_NEAR(*found.speed_drift, 1 / (1 + slowing) - 1, 1e-3);
    EXPECT_EQ(warnings.all().size(), slowing > 0 ? 1 : 0);
  }
}

TEST(Run, ANanGradientThatIsReadLateStillDeniesASpeed) {
  LazyTrainer trainer;
  trainer.nan_step = kPlan.total_steps() - 2;
  const RunRecord record = trainer.run(kPlan);
  EXPECT_EQ(record.status, Status::diverged);
  EXPECT_THAT(record.reason, HasSubstr("gradient norm is not finite at step 12"));
  Warnings warnings;
  EXPECT_FALSE(measure_throughput({}, record, {}, warnings));
}

TEST(Run, AFailureKeepsTheStepsSoFar) {
  LazyTrainer trainer;
  trainer.failing_step = 6;
  const RunRecord record = trainer.run(kPlan);
  EXPECT_EQ(record.status, Status::failed);
  EXPECT_EQ(record.reason, "out of memory");
  EXPECT_EQ(record.steps.size(), 6);
}

TEST(Run, NeverTimesACheckpointOrTheStepsBeforeARestore) {
  const FakeTree tree;
  RunPlan plan = kPlan;
  plan.checkpoint_every = 4;
  const auto attempt = [&](int64_t failing_step) {
    LazyTrainer trainer;
    trainer.failing_step = failing_step;
    Checkpoints checkpoints({tree.root(), true, 0, Json::object(), Json::object()}, trainer.ranks,
                            trainer.warnings);
    const RunRecord record = trainer.run(plan, {}, &checkpoints);
    return std::pair(trainer.calls, record);
  };
  EXPECT_EQ(attempt(5).first, "|ss||[ss|]c|[s");
  const auto [calls, record] = attempt(-1);
  EXPECT_EQ(calls, "|ss||[ss|]c|[ss|]|[ss|]c|[ss|]c");
  EXPECT_EQ(record.resumed_from_step, 4);
  EXPECT_EQ(record.steps.size(), plan.total_steps());
  EXPECT_EQ(record.replicate_seconds.size(), 2);
}

TEST(RunPlan, WhatIsLeftAfterARestoreStillHasAWholeWarmUp) {
  for (int64_t step = 1; step <= kPlan.total_steps(); ++step) {
    const RunPlan rest = kPlan.continued_at(step);
    EXPECT_EQ(rest.total_steps(), kPlan.total_steps());
    EXPECT_EQ(rest.replicates > 0, step + kPlan.untimed_steps < kPlan.total_steps());
    EXPECT_GE(rest.warmup_steps(), rest.replicates > 0 ? kPlan.untimed_steps : 0);
  }
}

/// Steps of 2 x 100 positions, 150 of them real. The warm-up's are slow.
RunRecord record_with(std::vector<double> replicate_seconds) {
  const StepRecord step{.seconds = 1,
                        .phases = PhaseSeconds{0.1, 0.2, 0.4, 0.3},
                        .counts = {.real_tokens = 150, .causal_flops = 1e12, .full_flops = 2e12}};
  RunRecord record;
  record.steps.assign(kPlan.total_steps(), step);
  record.plan = kPlan;
  record.replicate_seconds = std::move(replicate_seconds);
  record.steps[0] = record.steps[1] = {.seconds = 50, .counts = {.real_tokens = 1}};
  return record;
}

TEST(Throughput, IsTheMedianReplicateOfRealTokens) {
  Warnings warnings;
  const Throughput rates = *measure_throughput({.seq_len = 100, .batch_size = 2}, record_with({8, 2, 4}),
                                               Peak{"bf16", 4}, warnings);
  EXPECT_DOUBLE_EQ(rates.samples_per_s, 2);
  EXPECT_DOUBLE_EQ(rates.tokens_per_s, 150);
  EXPECT_DOUBLE_EQ(*rates.padding_share, 0.25);
  EXPECT_DOUBLE_EQ(*rates.full_tflops, 2);
  EXPECT_DOUBLE_EQ(*rates.mfu, 0.25);
  EXPECT_NEAR(rates.phase_shares.at("backward"), 0.4, 1e-12);
  EXPECT_THAT(warnings.all(), ElementsAre(HasSubstr("replicates disagree")));
}

TEST(Throughput, OneReplicateGivesBothRates) {
  Warnings warnings;
  RunRecord record = record_with({3.9, 4, 4.1});
  record.steps[kPlan.untimed_steps].counts.real_tokens = 134;
  const Throughput rates = *measure_throughput({.seq_len = 100, .batch_size = 2}, record, {}, warnings);
  EXPECT_DOUBLE_EQ(rates.tokens_per_s, 584 / 3.9);
  EXPECT_DOUBLE_EQ(rates.samples_per_s, 8 / 3.9);
}

TEST(Throughput, TheLengthsOfShortSamplesAreNoNoiseInTokens) {
  RunRecord record = record_with({});
  for (int64_t step = kPlan.untimed_steps; step < kPlan.total_steps(); ++step) {
    const int64_t tokens = 10 * step;
    record.steps[step] = {
        .seconds = static_cast<double>(tokens) / 100, .counts = {1, tokens}, .own_flops = 1};
    if ((step - kPlan.untimed_steps) % kPlan.steps_per_replicate == 0) record.replicate_seconds.push_back(0);
    record.replicate_seconds.back() += record.steps[step].seconds;
  }
  Warnings warnings;
  const Throughput rates = *measure_throughput({.seq_len = 100, .batch_size = 2}, record, {}, warnings);
  EXPECT_THAT(warnings.all(), IsEmpty());
  EXPECT_NEAR(rates.intervals.tokens->low, 100, 1e-9);
  EXPECT_LT(rates.intervals.samples->low, 0.9 * rates.samples_per_s);
}

TEST(Throughput, GivesNoMfuAboveThePeak) {
  Warnings warnings;
  EXPECT_FALSE(measure_throughput({}, record_with({4, 4, 4}), Peak{"bf16", 0.5}, warnings)->mfu);
  EXPECT_THAT(warnings.all(), ElementsAre(HasSubstr("over 100%")));
}

TEST(Throughput, WarnsOnlyOfAWarmUpThatHadNotSettled) {
  Warnings warnings;
  RunRecord record = record_with({4, 4, 4});
  EXPECT_FALSE(measure_throughput({}, record, {}, warnings)->mfu);
  EXPECT_THAT(warnings.all(), IsEmpty());
  record.steps[2].seconds = 2;
  measure_throughput({}, record, {}, warnings);
  EXPECT_THAT(warnings.all(), Contains(HasSubstr("had not settled")));
}

}  // namespace
}  // namespace accelbench
