// The flags, variables and log line are those of vLLM 0.36.
#include <re2/re2.h>

#include "accelbench/error.hpp"
#include "analysis/suite/serving_tools.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

constexpr std::string_view kClientPrefix = "client-";
constexpr const char* kLoopback = "127.0.0.1";

const Variables& vllm_dtypes() {
  static const Variables kDtypes{{"bf16", "bfloat16"}, {"fp16", "float16"}, {"fp32", "float32"}};
  return kDtypes;
}

/// Empty if the user may give it. vLLM also takes a name's start for the name, and NAME.KEY for its JSON.
std::string_view vllm_objection(const std::string& flag, const ServingJob& job) {
  const std::string name = flag.substr(0, flag.find('.'));
  const auto is_among = [&](std::string_view names) {
    return std::ranges::any_of(split_list(names, ' '),
                               [&](const auto& own) { return own.starts_with(name); });
  };
  if (is_among("host port uds base-url grpc headless api-key served-model-name master-addr "
               "distributed-executor-backend kv-events-config kv-transfer-config ec-events-config "
               "ec-transfer-config weight-transfer-config"))
    return "the suite's server listens on loopback alone, on a port that the suite picks";
  if (is_among("tensor-parallel-size pipeline-parallel-size data-parallel-size prefill-context-parallel-size "
               "pp dp pcp nnodes"))
    return "the model is split by tensors over n_gpus devices, and over no others";
  if (is_among("config")) return "the suite cannot check a file's options; give them one by one";
  if (is_among("enable-prefix-caching")) return "a cached prompt would overstate the speed";
  if (is_among("dtype quantization") && !job.precision.empty()) return "it needs precision=auto";
  if (is_among("max-num-seqs") && job.benchmark == ServingBenchmark::throughput) return "concurrency sets it";
  if (is_among("model input-len output-len num-prompts max-concurrency batch-size backend endpoint "
               "dataset-name dataset-path prefix-len random-input-len random-output-len random-prefix-len "
               "random-range-ratio use-beam-search profile output-json result-dir result-filename "
               "append-result percentile-metrics"))
    return "the suite sets the requests and the output, so that it knows what was measured";
  return "";
}

void add_words(Strings& argv, const Strings& words) { argv.insert(argv.end(), words.begin(), words.end()); }

/// The user's flags come first, since the last of a name counts.
void add_engine_flags(Strings& argv, const ServingJob& job) {
  for (const ToolFlag& flag : job.flags) {
    if (!flag.name.starts_with(kClientPrefix)) add_words(argv, flag.words);
  }
  if (vllm_dtypes().contains(job.precision)) {
    add_words(argv, {"--dtype", vllm_dtypes().at(job.precision)});
  } else if (!job.precision.empty()) {
    add_words(argv, {"--quantization", job.precision});
  }
  add_words(argv, {"--tensor-parallel-size", std::to_string(job.devices), "--no-enable-prefix-caching"});
}

/// A range ratio of 0 keeps every length exact.
void add_requests(Strings& argv, const ServingJob& job) {
  add_words(argv, {"--dataset-name", "random", "--random-input-len", std::to_string(job.input_len),
                   "--random-output-len", std::to_string(job.output_len), "--random-range-ratio", "0",
                   "--num-prompts", std::to_string(job.prompts)});
  if (job.warmups > 0) add_words(argv, {"--num-warmups", std::to_string(job.warmups)});
}

/// The client itself waits for the server, and asks for a model that no other server has.
void add_server_and_client(Program& program, const ServingJob& job, const Endpoint& endpoint) {
  const Strings address{
      "--host", kLoopback, "--port", endpoint.port, "--served-model-name", endpoint.served_name};
  program.server = {job.tool.string(), "serve", job.model, "--disable-uvicorn-access-log"};
  add_engine_flags(program.server, job);
  add_words(program.server, address);
  program.server.push_back(job.model);  // its second name, by which the client checks its tokeniser

  const int64_t patience_s = program.timeout_s > 0 ? program.timeout_s : kLongestTimeoutS;
  add_words(program.argv,
            {"serve", "--model", job.model, "--temperature", "0", "--metric-percentiles", "90,99",
             "--ready-check-timeout-sec", std::to_string(patience_s), "--disable-tqdm"});
  for (ToolFlag flag : job.flags) {
    if (flag.name.starts_with(kClientPrefix)) {
      flag.words[0] =
          "--" + flag.words[0].substr(flag.words[0].find_first_not_of('-') + kClientPrefix.size());
    } else if (!has_item({"trust-remote-code", "tokenizer", "tokenizer-mode"}, flag.name)) {
      continue;
    }
    add_words(program.argv, flag.words);
  }
  add_requests(program.argv, job);
  add_words(program.argv, address);
  add_words(program.argv,
            {"--max-concurrency", std::to_string(job.concurrency), "--ignore-eos", "--percentile-metrics",
             "ttft,tpot,itl,e2el", "--save-result", "--result-filename"});
}

Variables vllm_variables(Variables variables, const Endpoint& endpoint) {
  variables.insert({{"VLLM_LOGGING_LEVEL", "INFO"}, {"PYTHONUNBUFFERED", "1"}});
  variables["VLLM_NO_USAGE_STATS"] = "1";
  variables["VLLM_HOST_IP"] = variables["VLLM_DP_MASTER_IP"] = kLoopback;
  variables["GLOO_SOCKET_IFNAME"] = variables["NCCL_SOCKET_IFNAME"] = "lo";
  variables["VLLM_API_KEY"] = variables["OPENAI_API_KEY"] = endpoint.api_key;
  // The client would otherwise send its requests through http_proxy.
  std::string direct;
  for (const char* name : {"NO_PROXY", "no_proxy"}) {
    if (const char* inherited = std::getenv(name)) direct = inherited;
    if (variables.contains(name)) direct = variables[name];
  }
  if (direct != "*") direct += (direct.empty() ? "" : ",") + std::string(kLoopback);
  variables["no_proxy"] = variables["NO_PROXY"] = direct;
  return variables;
}

}  // namespace

void check_vllm_job(const ServingJob& job) {
  for (const ToolFlag& flag : job.flags) {
    const bool is_for_client = flag.name.starts_with(kClientPrefix);
    const std::string_view objection =
        is_for_client && job.benchmark != ServingBenchmark::serving
            ? "only benchmark=serving has a client"
            : vllm_objection(flag.name.substr(is_for_client ? kClientPrefix.size() : 0), job);
    if (!objection.empty()) throw BadInput(fmt::format("--{} is refused: {}", flag.name, objection));
  }
}

Program vllm_program(const Entry& entry, const ServingJob& job, const std::filesystem::path& output,
                     const Endpoint& endpoint) {
  Program program{.argv = {job.tool.string(), "bench"},
                  .ranks = {vllm_variables(entry.variables, endpoint)},
                  .timeout_s = entry.timeout_s};
  Strings& argv = program.argv;
  if (job.benchmark == ServingBenchmark::serving) {
    add_server_and_client(program, job, endpoint);
  } else if (job.benchmark == ServingBenchmark::throughput) {
    add_words(argv, {"throughput", "--model", job.model});
    add_engine_flags(argv, job);
    add_requests(argv, job);
    add_words(argv, {"--max-num-seqs", std::to_string(job.concurrency), "--output-json"});
  } else {
    add_words(argv, {"latency", "--model", job.model, "--num-iters", "5"});
    add_engine_flags(argv, job);
    add_words(argv, {"--input-len", std::to_string(job.input_len), "--output-len",
                     std::to_string(job.output_len), "--batch-size", std::to_string(job.concurrency),
                     "--num-iters-warmup", std::to_string(job.warmups), "--output-json"});
  }
  argv.push_back(output.string());
  return program;
}

VllmEngine read_vllm_engine(const ServingJob& job, std::string_view log) {
  static const RE2 kConfig(
      R"(LLM engine .* with config: .*? dtype=torch\.(\w+),.*? quantization=([\w.-]+),.*? device_config=(\w+))",
      RE2::Latin1);
  std::string dtype;
  std::string quantisation;
  std::string device;
  if (!RE2::PartialMatch(log, kConfig, &dtype, &quantisation, &device)) {
    if (job.precision.empty()) return {};
    throw RunFailed("vLLM's log does not confirm the precision; to leave it unstated, pin precision=auto");
  }
  for (const auto& [ours, theirs] : vllm_dtypes()) {
    if (dtype == theirs) dtype = ours;
  }
  const bool is_quantised = quantisation != "None";
  const VllmEngine engine{is_quantised ? quantisation : dtype, device == "cpu"};
  // vLLM may rename a method, as awq to awq_marlin, but refuses one that the checkpoint contradicts.
  const bool is_as_asked =
      vllm_dtypes().contains(job.precision) ? engine.precision == job.precision : is_quantised;
  if (job.precision.empty() || is_as_asked) return engine;
  throw RunFailed(fmt::format("vLLM ran in {} and not in {}; for a quantised model, pin precision=auto",
                              engine.precision, job.precision));
}

}  // namespace accelbench::suite
