// One run of a user's `vllm bench` or `llama-bench`, as an entry's arguments describe it.
#pragma once

#include "analysis/suite/catalogue.hpp"

namespace accelbench::suite {

enum class ServingBenchmark { serving, throughput, latency, llama_bench };

/// An option that is not ours, and so goes to the tool.
struct ToolFlag {
  std::string name;  ///< without its dashes
  Strings words;     ///< as they were given, the name included

  /// What follows the name. Empty for a switch.
  std::string value() const;
};

struct ServingJob {
  std::filesystem::path tool;
  ServingBenchmark benchmark = ServingBenchmark::llama_bench;
  std::string model;
  std::string precision;  ///< empty if the model's files decide
  std::string accelerator;
  std::string label;
  int64_t devices = 1;
  int64_t input_len = 0;
  int64_t output_len = 0;
  int64_t depth = 0;
  int64_t concurrency = 1;
  int64_t prompts = 0;
  int64_t warmups = 0;
  std::vector<ToolFlag> flags;

  bool is_vllm() const { return benchmark != ServingBenchmark::llama_bench; }
};

/// Our name for a key that MAD, or the entry's tool, spells otherwise.
std::string serving_key(const Entry& entry, const std::string& key);
/// Throws BadInput if an option is wrong, or the tool is not on the entry's PATH.
ServingJob read_serving_job(const Entry& entry);

}  // namespace accelbench::suite
