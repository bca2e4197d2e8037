// `import`: the outputs of inference benchmarks as one serving result.
#include "analysis/serving/import.hpp"

#include "cli/commands.hpp"
#include "cli/outputs.hpp"
#include "util/log.hpp"

namespace accelbench {
namespace {

struct ImportOptions : Options {
  std::vector<std::string> files;
  serving::Facts facts;
  std::string label;

  ImportOptions() {
    output = "serving_results.json";
    add("files", files, input_file(),
        "Outputs of vLLM, SGLang, llama-bench, InferenceX or MAD. Several make one result, as of a sweep",
        {.takes = Takes::positional, .placeholder = "FILE..."});
    add_output("output", output, "Write the result to this file, or to stdout with -");
    add("label", label, text({"NAME"}), "A name for this run or its node, which the result keeps");
    add_config();

    group("What the files leave out");
    const auto count = whole_number(1, 1'000'000'000);
    add("accelerator", facts.accelerator, text({"NAME"}),
        "The device, such as h100. In a file that holds several, it chooses one");
    add("devices", facts.devices, whole_number(1, 1'000'000),
        "The number of accelerators that served the model");
    add("batch-size", facts.batch_size, count, "The requests in a batch of vLLM's latency benchmark");
    add("input-len", facts.input_len, count, "The tokens of a request's prompt");
    add("output-len", facts.output_len, count, "The tokens that a request generated");
    add("model", facts.model, text({"NAME"}), "The model that was served");
    add("precision", facts.precision, text({"NAME"}),
        "The precision of its weights, such as bf16, fp8 or int4");
  }
};

int run_import(const ImportOptions& options) {
  if (options.files.empty())
    throw BadInput("import takes one or more files: outputs of vLLM, SGLang, llama-bench, InferenceX or MAD");
  Outputs outputs(options);
  outputs.move_earlier_aside();
  serving::Results results = serving::import_serving(options.files, options.facts);
  results.label = options.label;
  for (const std::string& warning : results.warnings) log_warning(warning);
  if (std::ranges::any_of(results.points,
                          [](const serving::Point& point) { return point.failed_requests > 0; }))
    log_warning("a point that lost requests gives no speed to compare, cost or report");
  outputs.write("output", dump_json(serving::serving_json(results)));
  outputs.finish(serving::points_table(results));
  if (options.output != "-") log_info("wrote " + options.output);
  return kExitOk;
}

}  // namespace

Command import_command() {
  return {{"import",
           "Read the results of an inference benchmark: vLLM, SGLang, llama-bench, InferenceX or MAD",
           {"serve-*.json --accelerator h100 --devices 8 --output h100-serving.json",
            "throughput.json --devices 8 --input-len 2048 --output-len 2048"}},
          run_import};
}

}  // namespace accelbench
