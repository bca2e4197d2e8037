// The scores and the ending that each format of log gives.
#include <gmock/gmock.h>

#include "analysis/logs/training_log.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

using testing::ElementsAre;
using testing::Key;

TrainingLog log_of(const std::string& text) { return read_training_log(text, "log", ""); }

std::string ending_of(const std::string& text) {
  const TrainingLog log = log_of(text);
  EXPECT_EQ(log.early_end.empty(), log.is_finished.value_or(true));
  if (!log.is_finished) return "unknown";
  return *log.is_finished ? "finished" : log.early_end;
}

TEST(LogScores, OfATrainerStateLeaveOutTimesAndTheBestCheckpointsRepeat) {
  const TrainingLog log = log_of(R"({"log_history": [
    {"step": 10, "eval_kl_loss": 9, "eval_loss": 2, "eval_bleu": 12.5, "eval_rougeL": NaN, "eval_runtime": 3,
     "eval_samples_per_second": 5, "eval_model_preparation_time": 1, "eval_num_tokens": 9, "eval_set": "news"},
    {"step": 20, "eval_loss": 1, "eval_bleu": 81.2},
    {"step": 20, "eval_loss": 2, "eval_bleu": 12.5}]})");
  ASSERT_THAT(log.scores, ElementsAre(Key("eval_bleu"), Key("eval_kl_loss"), Key("eval_rougeL")));
  EXPECT_THAT(log.scores.at("eval_bleu").steps, ElementsAre(10, 20));
  EXPECT_THAT(log.scores.at("eval_bleu").values, ElementsAre(12.5, 81.2));
  EXPECT_THAT(log.scores.at("eval_rougeL").values, ElementsAre(testing::IsNan()));
  EXPECT_THAT(log.eval_loss.values, ElementsAre(2, 1));
}

TEST(LogScores, OfATableAreOrderedAndBelongToTheChosenRun) {
  const TrainingLog log = log_of(
      "step,loss,lr,val_acc,bleu,eval_set,eval_runtime,train_acc\n"
      "2,2.5,0.1,0.75,nan,news,3,0.9\n1,3.5,0.1,0.5,,news,3,0.8\n1,3.5,0.1,0.5,,news,3,0.8\n");
  ASSERT_THAT(log.scores, ElementsAre(Key("bleu"), Key("val_acc")));
  EXPECT_THAT(log.scores.at("val_acc").values, ElementsAre(0.5, 0.75));
  EXPECT_THAT(log.scores.at("bleu").values, ElementsAre(testing::IsNan()));

  const TrainingLog run =
      read_training_log("step,a - loss,a - eval/bleu,b - loss,b - eval/bleu\n1,2,30,2,40\n", "log", "b");
  ASSERT_THAT(run.scores, ElementsAre(Key("eval/bleu")));
  EXPECT_THAT(run.scores.at("eval/bleu").values, ElementsAre(40));
}

TEST(LogScores, AreNumberedAsTheEvaluationLossIs) {
  const TrainingLog log = log_of("step,loss,val_loss,val_acc\n49,3,,\n99,2,2.5,0.5\n");
  EXPECT_THAT(log.eval_loss.steps, ElementsAre(100));
  EXPECT_THAT(log.scores.at("val_acc").steps, ElementsAre(100));
}

TEST(LogScores, OfConsoles) {
  const TrainingLog log = log_of("step: 1 loss: 2 tps: 9\nstep: 1, val_loss: 3, \x1b[32mval_accuracy: 0.5\n");
  ASSERT_THAT(log.scores, ElementsAre(Key("val_accuracy")));
  EXPECT_THAT(log.scores.at("val_accuracy").values, ElementsAre(0.5));

  const TrainingLog bert = log_of(R"(:::MLLOG {"key": "submission_benchmark", "value": "bert"}
    :::MLLOG {"key": "train_loss", "value": 2, "metadata": {"samples_count": 8}}
    :::MLLOG {"key": "eval_accuracy", "value": 0.75, "metadata": {"samples_count": 8}})");
  EXPECT_TRUE(bert.eval_loss.empty());
  EXPECT_THAT(bert.scores.at("eval_accuracy").values, ElementsAre(0.75));
}

TEST(LogEnding, OfMegatronAllowsForItsInterval) {
  const auto lines = [](std::initializer_list<int> steps, int total) {
    std::string text;
    for (const int step : steps)
      text += fmt::format(" iteration    {}/   {} | lm loss: 2.5 |\n", step, total);
    return text;
  };
  EXPECT_EQ(ending_of(lines({5, 6}, 50)), "it ends at step 6 of 50");
  EXPECT_EQ(ending_of(lines({48, 49}, 50)), "it ends at step 49 of 50");
  EXPECT_EQ(ending_of(lines({49, 50}, 50)), "finished");
  EXPECT_EQ(ending_of(lines({30, 40}, 50)), "it ends at step 40 of 50");
  EXPECT_EQ(ending_of(lines({30, 40}, 49)), "finished");
  EXPECT_EQ(ending_of(lines({1, 10}, 19)), "finished");
  EXPECT_EQ(ending_of(lines({30, 40}, 49) + "Rank 0: found NaN in local grad norm\n"),
            "it stops with an error after step 40");
}

TEST(LogEnding, OfATrainerState) {
  const auto state = [](const std::string& more) {
    return ending_of(R"({"log_history": [{"step": 6, "loss": 2}], "max_steps": 50)" + more + "}");
  };
  EXPECT_EQ(state(R"(, "global_step": 6)"), "it ends at step 6 of 50");
  EXPECT_EQ(state(R"(, "global_step": 50)"), "finished");
  EXPECT_EQ(state(""), "unknown");
  const std::string stopping = R"(, "global_step": 6, "stateful_callbacks": {"EarlyStoppingCallback": {
      "args": {"early_stopping_patience": 2}, "attributes": {"early_stopping_patience_counter": )";
  EXPECT_EQ(state(stopping + "2}}}"), "unknown");
  EXPECT_EQ(state(stopping + "1}}}"), "it ends at step 6 of 50");
}

TEST(LogEnding, OfMlperf) {
  const auto event = [](const std::string& key, const std::string& metadata) {
    return fmt::format(R"(:::MLLOG {{"key": "{}", "value": 2, "metadata": {{{}}}}})"
                       "\n",
                       key, metadata);
  };
  const std::string loss = event("train_loss", R"("samples_count": 8)");
  const std::string started = event("run_start", "") + loss;
  EXPECT_EQ(ending_of(loss), "unknown");
  EXPECT_EQ(ending_of(started), "it has a run_start and no run_stop");
  EXPECT_EQ(ending_of(started + event("run_stop", R"("status": "success")")), "finished");
  EXPECT_EQ(ending_of(started + event("run_stop", R"("status": "aborted")")),
            "its run_stop has the status 'aborted'");
}

TEST(LogEnding, OfOtherConsoles) {
  const std::string titan =
      "global batch size 8, sequence length 64, total steps 3 (warmup 1)\nstep: 2 loss: 2\n";
  EXPECT_EQ(ending_of(titan), "it ends at step 2 of 3");
  EXPECT_EQ(ending_of(titan + "step: 3 loss: 1\n"), "finished");
  EXPECT_EQ(ending_of("iteration 38/39 | global_step: 38 | reduced_train_loss: 2\n"),
            "it ends at step 39 of 40");
  EXPECT_EQ(ending_of("iteration 39/39 | global_step: 39 | reduced_train_loss: 2\n"), "finished");
  EXPECT_EQ(ending_of("step: 6/50 loss: 2\n"), "it ends at step 6 of 50");
  EXPECT_EQ(ending_of("step: 0/2 loss: 2\nstep: 1/2 loss: 1\n"), "finished");
  EXPECT_EQ(ending_of("step: 6 loss: 2\n"), "unknown");
  EXPECT_EQ(ending_of("step,loss\n6,2\n"), "unknown");
}

}  // namespace
}  // namespace accelbench
