// The baseline gate on recordings, which have both a speed and a curve.
#include <gtest/gtest.h>

#include <cmath>

#include "analysis/suite/baseline.hpp"
#include "analysis/suite/mad_output.hpp"
#include "tests/unit/fake_tree.hpp"

namespace accelbench::suite {
namespace {

recorded::Result recording(double tokens_per_s, double later_loss_factor) {
  recorded::Result result{.accelerator = "h100"};
  result.workload.json = {
      {"model", {{"name", "m"}, {"architecture", "Net"}}}, {"seq_len", 8}, {"digest", "d"}};
  result.execution.json = {{"engine", "recorded"}};
  for (int step = 0; step < 40; ++step)
    result.losses.push_back((1 + 5 * std::exp(-step / 15.0)) * (step > 0 ? later_loss_factor : 1));
  result.final_loss = result.mean_loss = result.losses.back();
  const double step_s = 8 / tokens_per_s;
  result.throughput = {.samples_per_s = 1 / step_s,
                       .tokens_per_s = tokens_per_s,
                       .step_times_s = {step_s, step_s * 1.001, step_s, step_s * 0.999, step_s}};
  return result;
}

std::string file_of(const recorded::Result& result) {
  Json json = result_json(result);
  json["fingerprint"] =
      Json::parse(R"({"version": 1, "forward": [{"layer": 0, "attention": "1 1 2 3 4 5 6"}]})");
  return dump_json(json);
}

TEST(RecordingGate, TellsASlowRunFromOneThatLearnsOtherwise) {
  const FakeTree folder;
  folder.write("old/job_results.json", file_of(recording(1000, 1)));
  folder.write("old/perf.csv", "model,performance,metric\njob,1000,tokens_per_sec_per_accelerator");
  const Baseline baseline(folder.root() / "old/perf.csv", 0.05);
  Case run;
  run.name = "job";
  run.workload = "record";
  const auto judge = [&](const recorded::Result& result) {
    folder.write("new.json", file_of(result));
    Row row = mad_table(result).rows.front();
    row["model"] = run.name;
    const Judgement found = baseline.judge_workload(run, row, folder.root() / "new.json");
    return std::pair(found.verdict, found.has_learned_otherwise);
  };
  EXPECT_EQ(judge(recording(990, 1)), std::pair(Verdict::pass, false));
  EXPECT_EQ(judge(recording(800, 1)), std::pair(Verdict::fail, false));
  EXPECT_EQ(judge(recording(2000, 1.2)), std::pair(Verdict::fail, true));
  EXPECT_EQ(mad_table(recording(1000, 1)).rows.back().at("metric"), "final_loss");
}

}  // namespace
}  // namespace accelbench::suite
