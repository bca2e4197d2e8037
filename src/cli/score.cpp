// `score`: a model's greedy outputs on the user's task, and how near they come to the references.
#include "bench/stop_signal.hpp"
#include "cli/commands.hpp"
#include "cli/score_output.hpp"
#include "job/hardware_table.hpp"
#include "python/worker.hpp"
#include "record/journal.hpp"
#include "util/clock.hpp"
#include "util/embedded.hpp"
#include "util/host.hpp"
#include "util/log.hpp"

namespace accelbench {
namespace {

OptionType<std::string> word_among(const std::vector<std::string>& words) {
  OptionType<std::string>::Names names;
  for (const std::string& word : words) names.emplace_back(word, word);
  return one_of<std::string>(std::move(names));
}

struct ScoreOptions : Options {
  ScoreOptions() {
    output = "score_results.json";
    add("model", model, directory(),
        "A Transformers model folder, a PEFT adapter folder, or a Hub name ORG/NAME");
    add("data", data, input_file(),
        "Rows of messages, of prompt and completion, or Alpaca's or ShareGPT's, as JSON Lines, JSON, CSV or "
        "Parquet. The last answer of a row is its reference");
    add("samples", samples, whole_number(1, 1'000'000'000), "Score only the first N rows",
        {.by_default = "all"});
    add("max-new-tokens", max_new_tokens, whole_number(1, 1'000'000),
        "Cut an output off after this many tokens");
    add("batch-size", batch_size, whole_number(1, 65'536), "Prompts to answer at once");
    add("precision", precision, word_among({"fp32", "bf16"}), "The number format of the model",
        {.by_default = "bf16 on a GPU, and fp32 on a CPU"});
    add("bleu-tokeniser", bleu_tokeniser,
        word_among({"13a", "intl", "zh", "ja-mecab", "ko-mecab", "char", "none"}),
        "How sacrebleu splits text into words. Chinese needs zh, and Japanese ja-mecab or char");
    add("base-model", base_model, directory(), "The model to which an adapter belongs",
        {.by_default = "the one that the adapter names"});
    add("tokeniser", tokeniser, directory(), "The folder or Hub name of the tokeniser and its chat template",
        {.by_default = "the model's, or else its base model's", .alias = "tokenizer"});
    add("python", python, text({"PYTHON", ValueSyntax::Path::file}),
        "The interpreter that has Transformers and sacrebleu");
    add("label", label, text({"NAME"}), "A name for this model, which the result keeps");
    add_json_output();
    add_config();
  }

  std::string model;
  std::string data;
  std::optional<int64_t> samples;
  int64_t max_new_tokens = 256;
  int64_t batch_size = 16;
  std::optional<std::string> precision;
  std::string bleu_tokeniser = "13a";
  std::optional<std::string> base_model;
  std::optional<std::string> tokeniser;
  std::string python = "python3";
  std::string label;
};

/// Checks the rows, and only then loads the model. Returns the file's keys, as they are before any output.
Json prepare_scoring(const ScoreOptions& options, PythonWorker& worker) {
  const std::string started_at = utc_timestamp();
  Json data{{"name", options.data}};
  data.update(worker.call("read", {{"path", options.data},
                                   {"most", or_null(options.samples)},
                                   {"bleu_tokeniser", options.bleu_tokeniser}}));
  log_info(fmt::format("loading {}, to answer {} prompts", options.model, grouped(data.at("samples"))));
  const Json loaded = worker.call("load", {{"name", options.model},
                                           {"base", or_null(options.base_model)},
                                           {"tokeniser", or_null(options.tokeniser)},
                                           {"precision", or_null(options.precision)},
                                           {"max_new_tokens", options.max_new_tokens},
                                           {"batch_size", options.batch_size}});
  Json execution{{"accelerator", HardwareTable().short_name(recorded_device(loaded.at("device")))},
                 {"batch_size", options.batch_size}};
  execution.update(loaded.at("execution"));
  Json environment{{"accelbench", build_info().version}};
  environment.update(loaded.at("versions"));
  return {{"schema", scoring::kScoreSchema},
          {"status", name_of(scoring::Status::running)},
          {"status_reason", nullptr},
          {"label", text_or_null(options.label)},
          {"started_at", started_at},
          {"model", {{"name", options.model}, {"base", loaded.at("base")}}},
          {"data", data},
          {"generation", {{"max_new_tokens", options.max_new_tokens}}},
          {"execution", execution},
          {"environment", environment},
          {"scores", nullptr},
          {"signatures", nullptr},
          {"hit_limit", 0},
          {"warnings", Json::array()}};
}

/// Until all are done, or a signal asks for a stop.
void generate_outputs(PythonWorker& worker, size_t total, ScoreOutput& output) {
  constexpr double kLogEveryS = 10;
  const double started_s = monotonic_seconds();
  double logged_s = started_s - kLogEveryS;
  while (output.samples() < total && stop_signal() == 0) {
    output.add(worker.call("generate"));
    const double now_s = monotonic_seconds();
    const size_t done = output.samples();
    std::string line = fmt::format("sample {}/{}", done, total);
    const double pace_s = (now_s - started_s) / static_cast<double>(done);
    if (done < total)
      line += fmt::format("  {} left", human_duration(pace_s * static_cast<double>(total - done)));
    if (log_is_terminal()) {
      show_status(done < total ? line : "");
    } else if (now_s - logged_s >= kLogEveryS || done == total) {
      log_info(line);
      logged_s = now_s;
    }
  }
}

int run_score(const ScoreOptions& options) {
  if (options.model.empty() || options.data.empty())
    throw BadInput(
        "score needs a model and its task, as in `accelbench score --model tuned --data test.jsonl`");
  Outputs outputs(options);
  outputs.move_earlier_aside();
  PythonWorker worker(options.python, {"accelbench_score.scorer.Scorer", "score"});
  const Json head = prepare_scoring(options, worker);
  const size_t total = head.at("data").at("samples");
  ScoreOutput output(head, options.output);
  catch_stop_signals();
  int exit_code = kExitOk;
  try {
    generate_outputs(worker, total, output);
    if (output.samples() == total) {
      output.complete(worker.call("totals"));
    } else {
      const std::string reason = fmt::format("signal {} stopped the run", stop_signal());
      log_warning(reason);
      output.abandon(scoring::Status::interrupted, reason);
      exit_code = kExitSignalBase + stop_signal();
    }
  } catch (const std::runtime_error& error) {
    log_error(error.what());
    output.abandon(scoring::Status::failed, error.what());
    exit_code = kExitRunFailed;
  }
  output.finish(outputs);
  return exit_code;
}

}  // namespace

Command score_command() {
  return {{"score",
           "Have a tuned model answer held-out prompts, and give its BLEU, chrF, ROUGE-L and exact match",
           {"--model tuned --data test.jsonl --output h100-scores.json"}},
          run_score};
}

}  // namespace accelbench
