#include "analysis/suite/serving_job.hpp"

#include <unistd.h>

#include "accelbench/error.hpp"
#include "analysis/suite/serving_tools.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace fs = std::filesystem;
namespace {

/// The arguments as flags, from which our own are taken out. The last of a name counts.
class FlagList {
 public:
  explicit FlagList(const Entry& entry) {
    for (const std::string& word : entry.args) {
      if (word.starts_with('-') && !parse_double(word)) {
        std::string name = word.substr(0, word.find('='));
        name.erase(0, name.find_first_not_of('-'));
        if (name.empty()) throw BadInput(in_quotes(word) + " is not an option");
        flags_.push_back({serving_key(entry, replaced(name, "_", "-"))});
      }
      if (flags_.empty()) throw BadInput(in_quotes(word) + " follows no option");
      flags_.back().words.push_back(word);
    }
  }

  std::string take(const std::string& name) {
    std::string value;
    for (const ToolFlag& flag : flags_) {
      if (flag.name != name) continue;
      value = flag.value();
      if (flag.words.size() > (contains(flag.words[0], "=") ? 1 : 2) || value.empty() || value[0] == '-')
        throw BadInput(fmt::format("{} needs one value, but it has {}", name, quote_argv(flag.words)));
    }
    std::erase_if(flags_, [&](const ToolFlag& flag) { return flag.name == name; });
    return value;
  }

  int64_t take_count(const std::string& name, int64_t least, int64_t by_default) {
    constexpr int64_t kMost = 100'000'000;
    const std::string text = take(name);
    const int64_t count = text.empty() ? by_default : parse_integer(text).value_or(-1);
    if (text.empty() || (count >= least && count <= kMost)) return count;
    throw BadInput(fmt::format("{} is {}: it must be a whole number from {} to {}", name, in_quotes(text),
                               grouped(least), grouped(kMost)));
  }

  const std::vector<ToolFlag>& rest() const { return flags_; }

 private:
  std::vector<ToolFlag> flags_;
};

void read_vllm_load(FlagList& flags, ServingJob& job) {
  const Strings benchmarks{"serving", "throughput", "latency"};
  const std::string benchmark = flags.take("benchmark");
  if (!has_item(benchmarks, benchmark))
    throw BadInput(fmt::format("benchmark is {}: it must be one of {}.{}", in_quotes(benchmark),
                               join(benchmarks), suggestion(benchmark, benchmarks)));
  job.benchmark =
      static_cast<ServingBenchmark>(std::ranges::find(benchmarks, benchmark) - benchmarks.begin());
  job.precision = lowercase(flags.take("precision"));
  if (job.precision == "auto") job.precision.clear();
  job.concurrency = flags.take_count("concurrency", 1, 1);
  const bool is_batch = job.benchmark == ServingBenchmark::latency;
  job.warmups = flags.take_count("num-warmups", 0, is_batch ? 3 : job.concurrency);
  // With ten waves of requests, as in MAD, the first and the last weigh little.
  if (!is_batch) job.prompts = flags.take_count("num-prompts", job.concurrency, 10 * job.concurrency);
}

fs::path find_tool(const Entry& entry) {
  const char* inherited = std::getenv("PATH");
  const std::string folders = entry.variables.contains("PATH") ? entry.variables.at("PATH")
                              : inherited != nullptr           ? inherited
                                                               : "";
  for (const std::string& folder : split_list(folders, ':')) {
    const fs::path path = fs::path(folder) / entry.workload;
    std::error_code absent;
    if (fs::is_regular_file(path, absent) && access(path.c_str(), X_OK) == 0) return fs::absolute(path);
  }
  throw BadInput(fmt::format("{} is not on the PATH. {}", entry.workload,
                             entry.workload == "vllm"
                                 ? "Activate its environment, or install it with `pip install vllm`"
                                 : "Add llama.cpp's bin folder, or install conda-forge's llama.cpp"));
}

}  // namespace

std::string ToolFlag::value() const {
  const size_t equals = words[0].find('=');
  return equals != std::string::npos ? words[0].substr(equals + 1)
                                     : join({words.begin() + 1, words.end()}, " ");
}

std::string serving_key(const Entry& entry, const std::string& key) {
  if (key == "inp") return "input-len";
  if (key == "out") return "output-len";
  if (entry.workload == "vllm") {
    if (has_item({"tp", "tensor-parallel-size"}, key)) return "ranks";
    return has_item({"max-concurrency", "bs", "batch-size"}, key) ? "concurrency" : key;
  }
  const Variables own{{"m", "model"},      {"p", "input-len"},      {"n-prompt", "input-len"},
                      {"n", "output-len"}, {"n-gen", "output-len"}, {"d", "depth"},
                      {"n-depth", "depth"}};
  return own.contains(key) ? own.at(key) : key;
}

ServingJob read_serving_job(const Entry& entry) {
  FlagList flags(entry);
  const bool is_vllm = entry.workload == "vllm";
  // The first token has no time per token, and vLLM counts a start token in the prompt.
  ServingJob job{.model = flags.take("model"),
                 .accelerator = flags.take("accelerator"),
                 .label = flags.take("label"),
                 .devices = entry.devices,
                 .input_len = flags.take_count("input-len", 2, is_vllm ? 1024 : 512),
                 .output_len = flags.take_count("output-len", 2, is_vllm ? 1024 : 128)};
  if (job.model.empty())
    throw BadInput(fmt::format("it needs a model; add :model={} to its tag", is_vllm ? "NAME" : "FILE.gguf"));
  if (!flags.take("ranks").empty()) throw BadInput("give the number of devices as n_gpus");
  if (is_vllm) {
    read_vllm_load(flags, job);
  } else {
    job.depth = flags.take_count("depth", 0, 0);
    if (!has_item({"", "throughput"}, flags.take("benchmark")))
      throw BadInput("llama-bench has no server, so its only benchmark is throughput");
  }
  job.flags = flags.rest();
  is_vllm ? check_vllm_job(job) : check_llama_job(job);
  job.tool = find_tool(entry);
  return job;
}

}  // namespace accelbench::suite
