// Sequences of different lengths, end to end: on the CPU's kernels, on ATen's and on a GPU's emulated ones.
#include <gmock/gmock.h>

#include <fstream>

#include "engine/ops/backend_stack.hpp"
#include "engine/training_step.hpp"
#include "kernels/element.hpp"
#include "tests/engine/training.hpp"

namespace accelbench {
namespace {

constexpr int64_t kRowsOfAStep = 4;

/// Rows of 2 to 24 tokens, whose first halves are masked. Each line of the file has `per_line` of them.
std::string rows_text(int64_t per_line, std::optional<int64_t> changed_row = {}) {
  std::string text;
  Json line;
  for (int64_t row = 0; row < 9 * kRowsOfAStep; ++row) {
    const int64_t length = 2 + row * 7 % 23;
    for (int64_t i = 0; i < length; ++i) {
      line["input_ids"].push_back(4 + kernels::random_bits(row == changed_row ? 99 : row, i) % 27);
      line["completion_mask"].push_back(i >= length / 2 ? 1 : 0);
    }
    line["seq_lengths"].push_back(length);
    if ((row + 1) % per_line == 0) text += std::exchange(line, {}).dump() + "\n";
  }
  return text;
}

/// The wave's width of emulated GPU kernels, or 0 for the CPU's, or -1 for the reference.
class Ragged : public testing::TestWithParam<int> {
 protected:
  Job job_of(Precision precision, int64_t rows_per_sample, std::optional<int64_t> changed_row = {}) {
    Job job = small_job(precision, GetParam() < 0 ? Kernels::reference : Kernels::fused);
    job.model.spec.layers[1].attention.window = 9;
    job.data = testing::TempDir() + fmt::format("ragged-{}-{}.jsonl", getpid(), ++files_);
    std::ofstream(job.data) << rows_text(rows_per_sample, changed_row);
    paths_.push_back(job.data);
    job.seq_len *= rows_per_sample;
    job.batch_size = rows_per_sample == 1 ? 2 : 1;
    job.grad_accum = kRowsOfAStep / rows_per_sample / job.batch_size;
    return job;
  }

  static Runtime runtime_of(const Job& job) {
    return GetParam() > 0 ? emulated_runtime(job, GetParam()) : cpu_runtime(job);
  }

  void TearDown() override {
    for (const std::string& path : paths_) std::filesystem::remove(path);
  }

 private:
  int files_ = 0;
  std::vector<std::string> paths_;
};
INSTANTIATE_TEST_SUITE_P(Kernels, Ragged, testing::Values(0, -1, 32, 64));

TEST_P(Ragged, PaddedUnpaddedAndPackedBatchesTrainAlike) {
  for (const bool has_lora : {false, true}) {
    const auto train = [&](int64_t rows_per_sample, bool pads) {
      Job job = job_of(Precision::fp32, rows_per_sample);
      job.execution.pads = pads;
      job.execution.recompute = has_lora ? 2 : 0;
      if (has_lora) job.lora = {4, 8, {LoraTarget::q, LoraTarget::down}};
      Training training(job, runtime_of(job));
      EXPECT_EQ(training.trainer->facts().skips_padding, !pads);
      // The held-out loss is of the same four rows.
      training.data.held_out =
          prepare_data(job, {kRowsOfAStep / rows_per_sample, ""}, training.warnings).held_out;
      return training.run();
    };
    const RunRecord padded = train(1, true);
    for (const auto& [rows_per_sample, pads] : {std::pair(1, false), {4, false}, {2, true}}) {
      SCOPED_TRACE(fmt::format("LoRA {}, {} rows a sample, padded {}", has_lora, rows_per_sample, pads));
      expect_same_training(train(rows_per_sample, pads), padded, {1e-6, 1e-5});
    }
  }
}

TEST_P(Ragged, OneRowsTokensChangeNoOtherRowsLoss) {
  const auto losses = [&](std::optional<int64_t> changed_row) {
    const Job job = job_of(Precision::fp32, kRowsOfAStep, changed_row);
    Ranks ranks;
    Warnings warnings;
    const SampleRange samples = prepare_data(job, {}, warnings).train;
    TrainingStep step(job, runtime_of(job), {}, samples, ranks, warnings);
    for (const ParameterGroup& group : step.groups) initialise(group, job, nullptr, step.stack.outermost());
    step.buffers.tokens.set(0, read_batch(job, samples, 0, 1, {.pads = false}));
    step.decoder.evaluate(step.buffers.tokens.get(0, step.losses[0]));
    return step.losses[0].narrow(0, 0, 50).split_with_sizes({2, 9, 16, 23});
  };
  const std::vector<Tensor> before = losses({});
  for (int64_t changed = 0; changed < kRowsOfAStep; ++changed) {
    const std::vector<Tensor> after = losses(changed);
    for (int64_t row = 0; row < kRowsOfAStep; ++row)
      EXPECT_EQ(after[row].equal(before[row]), row != changed) << changed << ", " << row;
  }
}

TEST_P(Ragged, PassesTheAuditInEveryPrecision) {
  for (const Precision precision : {Precision::fp32, Precision::bf16, Precision::fp8}) {
    Job job = job_of(precision, 2);
    job.execution.keeps_inputs = 1;
    Training training(job, runtime_of(job));
    const recorded::Audit audit = training.audit();
    EXPECT_FALSE(audit.has_failed()) << name_of(precision) << ": " << audit.text();
    EXPECT_EQ(training.run().status, Status::complete);
  }
}

TEST(RaggedAttention, FailsTheAuditIfItLooksAcrossSequences) {
  struct Leaky final : Backend {
    void run(Op& op) override {
      auto& attention = std::get<Attention>(op);
      attention.out =
          reference_backend()->call(Attention{attention.site, attention.q, attention.k, attention.v, 48}).out;
    }
  } leaky;
  const Attention op =
      with_sequences(random_attention(small_job(Precision::fp32), 0, at::kFloat), {0, 20, 24, 48});
  const auto fails = [&](Backend& backend) {
    Auditor auditor(backend, Kernels::fused);
    return auditor.check([&] { auditor.call(op); }, [] { return false; }).audit.has_failed();
  };
  EXPECT_TRUE(fails(leaky));
  EXPECT_FALSE(fails(*reference_backend()));
}

}  // namespace
}  // namespace accelbench
