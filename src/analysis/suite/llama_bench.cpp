#include "accelbench/error.hpp"
#include "analysis/suite/serving_tools.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

std::string_view llama_objection(const ToolFlag& flag, const ServingJob& job) {
  if (has_item({"precision", "hf", "hfr", "hf-repo", "hff", "hf-file"}, flag.name))
    return "the GGUF file decides; give it as model=FILE.gguf";
  if (flag.name == "concurrency") return "llama-bench times one stream";
  const bool splits_nothing = has_item({"sm", "split-mode"}, flag.name) && has_item(flag.words, "none");
  if (has_item({"ts", "tensor-split", "dev", "device"}, flag.name) || (splits_nothing && job.devices > 1))
    return "the model is split over the first n_gpus devices; choose them with CUDA_VISIBLE_DEVICES or its "
           "like";
  if (has_item({"o", "output", "pg", "embd", "embeddings"}, flag.name))
    return "the suite sets the tests and the output, so that it knows what was measured";
  if (contains(join(flag.words, " "), ",")) return "a run takes one value; sweep over several";
  return "";
}

}  // namespace

void check_llama_job(const ServingJob& job) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(job.model, absent))
    throw BadInput("there is no GGUF file " + in_quotes(job.model));
  if (contains(job.model, ",")) throw BadInput("llama-bench cannot open a path that holds a comma");
  for (const ToolFlag& flag : job.flags) {
    if (const std::string_view objection = llama_objection(flag, job); !objection.empty())
      throw BadInput(fmt::format("--{} is refused: {}", flag.name, objection));
  }
}

Program llama_program(const Entry& entry, const ServingJob& job, const std::filesystem::path& output) {
  // Without a split, it would take every GPU that it sees.
  Strings argv{job.tool.string(),
               "--model",
               job.model,
               "--n-prompt",
               std::to_string(job.input_len),
               "--n-gen",
               std::to_string(job.output_len),
               "--n-depth",
               std::to_string(job.depth),
               "--tensor-split",
               join(Strings(job.devices, "1"), "/"),
               "--output",
               "json"};
  for (auto flag = job.flags.begin(); flag != job.flags.end(); ++flag) {
    // It would run a test for each repeat of a flag, where an override should replace the entry's value.
    if (std::ranges::count(flag + 1, job.flags.end(), flag->name, &ToolFlag::name) == 0)
      argv.insert(argv.end(), flag->words.begin(), flag->words.end());
  }
  return {.argv = argv, .ranks = {entry.variables}, .timeout_s = entry.timeout_s, .stdout_file = output};
}

}  // namespace accelbench::suite
