#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include "accelbench/error.hpp"
#include "analysis/suite/baseline.hpp"
#include "analysis/suite/mad_output.hpp"
#include "analysis/suite/script_output.hpp"
#include "analysis/suite/serving_runs.hpp"
#include "fake_tree.hpp"

namespace accelbench::suite {
namespace {

recorded::Result slice_result() {
  return {
      .kind = recorded::Benchmark::throughput,
      .workload = {Json::parse(R"({"model": {"name": "=a,\"b\"", "slice": true, "layers": 4}})")},
      .execution = {Json::parse(R"({"precision": "bf16", "ranks": 2})")},
      .memory = {.peak_bytes = 1e11},
      .throughput = recorded::Throughput{.samples_per_s = 5.25, .tokens_per_s = 10450.84, .tflops = 1e-05},
      .final_loss = 2.5};
}

TEST(MadOutput, GivesTheRateOfOneAccelerator) {
  EXPECT_EQ(mad_performance_line(slice_result()), "performance: 10450.84 tokens_per_sec_per_accelerator\n");
  const std::string name = R"("'=a,""b""_4-layer-slice",)";
  EXPECT_EQ(mad_table(slice_result()).text(), "model,performance,metric,training_precision,n_gpus\n" + name +
                                                  "10450.84,tokens_per_sec_per_accelerator,bf16,2\n" + name +
                                                  "5.25,samples_per_sec_per_accelerator,bf16,2\n" + name +
                                                  "1e-05,model_tflops_per_accelerator,bf16,2\n" + name +
                                                  "100000000000,peak_bytes,bf16,2\n");
}

TEST(MadOutput, GivesTheLossOfAConvergenceRun) {
  recorded::Result result = slice_result();
  result.kind = recorded::Benchmark::convergence;
  result.throughput.reset();
  EXPECT_EQ(mad_performance_line(result), "performance: 2.5 final_loss\n");
  EXPECT_EQ(mad_table(result).rows.size(), 1);
}

TEST(MadOutput, GivesNoFigureForARunThatDidNotCompleteOrHadAnInjectedFault) {
  std::vector results(5, slice_result());
  results[0].status = recorded::Status::diverged;
  results[1].status = recorded::Status::interrupted;
  results[2].throughput.reset();
  results[3].throughput->tokens_per_s = NAN;
  results[4].execution.json["injected_fault"] = "no-rope";
  for (const recorded::Result& result : results) {
    EXPECT_EQ(mad_performance_line(result), "");
    EXPECT_THAT(mad_table(result).text(),
                testing::EndsWith("slice\",,tokens_per_sec_per_accelerator,bf16,2\n"));
  }
}

TEST(PerformanceLine, IsReadInEachOfItsForms) {
  for (const char* log : {"performance: 12.5 a", "x\r\n[0] performance:\t+1.25e1 a\r\n",
                          "performance: 12.5/s a", "performance: 12.5, a, b", "performance: 12.5 /s, a",
                          "performance: 12.5 a\033[0m", "performance: soon\nperformance: 12.5 a"}) {
    EXPECT_EQ(read_performance(log), (Row{{"performance", "12.5"}, {"metric", "a"}})) << log;
  }
  EXPECT_EQ(read_performance("{'train_samples_per_second': '3.5', 'epoch': 1}").at("performance"), "3.5");
}

TEST(PerformanceLine, IsNeverGuessed) {
  for (const char* log :
       {"", "performance: 10,450.84 a", "performance: 10 450.84 a", "performance: 12,5 a",
        "performance: nan a", "performance: inf a", "performance: 1e999 a", "performance:12 a",
        "Performance: 12 a", "performance: 12\nnext", "performance: 12k a", "performance:"}) {
    EXPECT_THROW(read_performance(log), BadInput) << log;
  }
}

TEST(PerformanceLine, MayBeRepeatedButNotContradicted) {
  for (const char* log : {"performance: 200 a\nperformance: 201 a", "performance: 200 a\nperformance: 7 b",
                          "{'train_samples_per_second': 200}\ntrain_samples_per_second = 200.04"})
    EXPECT_EQ(read_performance(log).at("performance"), "200") << log;
  for (const char* log : {"performance: 200 a\nperformance: 7 b\nperformance: 300 a",
                          "train_samples_per_second = 200\ntrain_samples_per_second = 300"})
    EXPECT_THROW(read_performance(log), BadInput) << log;
}

TEST(Masking, HidesSecretsInEachForm) {
  const std::vector<std::pair<Strings, Strings>> cases{
      {{"--hf-token", "a b", "--n", "5"}, {"--hf-token", "***", "--n", "5"}},
      {{"--password=1234", "-apiKey", "-x", "PGPASSWORD=a b"},
       {"--password=***", "-apiKey", "***", "PGPASSWORD=***"}},
      {{"--wandb_key", "abc", "--user", "me:abc"}, {"--wandb_key", "***", "--user", "***"}},
      {{"https://me:p@ss@example.test/a@b", "--to=s3://id:a/b@bucket"},
       {"https://***@example.test/a@b", "--to=s3://***@bucket"}},
      {{"https://example.test:80/a@b?n=1&sig=abc&m=2"}, {"https://example.test:80/a@b?n=1&sig=***&m=2"}},
      {{"-H", "Authorization: Bearer abc", "Bearer abc"}, {"-H", "Authorization: Bearer ***", "Bearer ***"}},
      {{R"({"api_key": "a b", "n": 5})"}, {R"({"api_key": "***", "n": 5})"}},
      {{"--extra=--token 'a b' --n 5"}, {"--extra=--token '***' --n 5"}},
      {{"hf_" + std::string(34, 'x')}, {"***"}}};
  for (const auto& [given, shown] : cases) {
    EXPECT_EQ(masked_argv(given), shown);
    EXPECT_EQ(masked_argv(shown), shown);
  }
}

TEST(Masking, LeavesOrdinaryOptions) {
  const Strings argv = *split_argv(
      "--max-tokens 5 --tokenizer x --eos-token '</s>' --pad_token_id=0 --text-key body --pass 2 "
      "--use-auth-token "
      "--token-file t.txt --use-token true --no-auth llama --user me PWD=/home "
      "hf_llama_finetune_with_long_name");
  EXPECT_EQ(masked_argv(argv), argv);
}

TEST(Secrets, AreHiddenThoughOutputSplitsThem) {
  const Secrets secrets(Entry{.args = {"--token", "abcdefgh"}});
  EXPECT_EQ(secrets.hide("abcdefgh, abcdefgh."), "***, ***.");
  EXPECT_EQ(secrets.unfinished("then abcde"), 5);
}

TEST(Metrics, ImproveTheWayTheirNamesSay) {
  for (const char* metric :
       {"tokens_per_sec_per_accelerator", "tok/s", "TFLOPS_per_gpu", "train_samples_per_s"})
    EXPECT_EQ(better_way(metric), Better::higher) << metric;
  for (const char* metric : {"latency", "ttft_ms", "seconds_per_step", "ms/token", "max_memory_alloc"})
    EXPECT_EQ(better_way(metric), Better::lower) << metric;
  for (const char* metric : {"final_loss", "score", "errors_per_second", ""})
    EXPECT_EQ(better_way(metric), Better::neither) << metric;
}

TEST(Arguments, SurviveQuoting) {
  const Strings argv{"plain", "", "two words", "it's", "\"", "$HOME;`id`", "a\\b"};
  EXPECT_EQ(split_argv(quote_argv(argv)), argv);
  EXPECT_EQ(split_argv(R"(a\ b "c\"d\e" f'g h')"), (Strings{"a b", "c\"d\\e", "fg h"}));
  EXPECT_EQ(split_argv("'open"), std::nullopt);
}

TEST(Serving, TakesTheCpuOfAMachineWithGpusOnlyIfAsked) {
  const FakeTree tree;
  tree.write("a_output.json", R"([{"gpu_info": "", "n_prompt": 8, "n_gen": 0, "avg_ts": 90},
                                  {"gpu_info": "", "n_prompt": 0, "n_gen": 4, "avg_ts": 7}])");
  const Runner runner{{.gpus = {{.is_gpu = true}}}, ResultsFolder(tree.root(), {})};
  Case run{};
  run.workload = "llama-bench";
  run.stem = "a";
  run.job = {.input_len = 8, .output_len = 4};
  EXPECT_THROW(serving_figures(runner, run, "", ""), RunFailed);
  run.job.accelerator = "cpu";
  EXPECT_EQ(serving_figures(runner, run, "", "").rows.at(1).at("performance"), "7");
}

TEST(Ranks, EndWithTheFirstThatFails) {
  const Program program{
      {"sh", "-c", "[ $RANK = 1 ] && exit 7; sleep 1000"}, "", {{{"RANK", "0"}}, {{"RANK", "1"}}}, 60};
  const Ending ending = run_processes(program, Descriptor("/dev/null", O_WRONLY), false, [] { return 0; });
  EXPECT_EQ(ending.cause, Ending::Cause::finished);
  EXPECT_EQ(ending.rank, 1);
  EXPECT_EQ(WEXITSTATUS(ending.wait_status), 7);
}

}  // namespace
}  // namespace accelbench::suite
