#include "cli/suite_options.hpp"

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/training_options.hpp"
#include "data/dataset.hpp"
#include "job/model_source.hpp"
#include "util/output_file.hpp"

namespace accelbench {
namespace {

void read_workload_options(const suite::Case& run, Options& options) {
  options.read_command_line(run.workload, run.args);
  if (options.has("output"))
    throw BadInput("the suite sets --output itself; choose the folder with --output-dir");
  if (options.has("help")) throw BadInput("with --help, the workload would not run");
  options.read_config();
  options.store();
  options.require_valid();
}

std::vector<std::filesystem::path> workload_inputs(const TrainingOptions& options) {
  std::vector<std::filesystem::path> paths = options.input_files();
  const std::optional<std::string>& model = options.job.model;
  if (model && std::ranges::count(builtin_model_names(), lowercase(*model)) == 0) paths.emplace_back(*model);
  if (!is_generated_data(options.job.data)) paths.emplace_back(options.job.data);
  if (!options.tokeniser.empty()) paths.emplace_back(options.tokeniser);
  return paths;
}

void check_recording(const suite::Case& run) {
  const Command record = record_command();
  read_workload_options(run, *record.options);
  if (!record.options->has("command")) throw BadInput("its args must end with -- and the training command");
}

void check_serving(suite::Case& run) {
  run.job = suite::read_serving_job(run);
  run.input_paths.emplace_back(run.job.model);
  for (const suite::ToolFlag& flag : run.job.flags) {
    std::error_code absent;
    if (std::filesystem::is_regular_file(flag.value(), absent)) run.input_paths.emplace_back(flag.value());
  }
}

/// A model that an earlier case is to save cannot be read yet, and only Transformers can read some.
void check_workload(suite::Case& run, std::vector<std::filesystem::path>& saved_models) {
  TrainingOptions options(run.workload == "throughput" ? Benchmark::throughput : Benchmark::convergence);
  read_workload_options(run, options);
  run.input_paths = workload_inputs(options);
  // Of the two default models, a GPU's allows more --layers.
  const JobRequest request = options.request(/*on_gpu=*/lowercase(options.accelerator.value_or("")) != "cpu");
  const auto is_model = [&](const std::filesystem::path& saved) {
    return request.model && same_file(saved, *request.model);
  };
  if (request.execution.engine == Engine::native && std::ranges::none_of(saved_models, is_model))
    options.resolve(request, run.devices);
  if (!options.save_model.empty()) saved_models.emplace_back(options.save_model);
}

}  // namespace

SelectionOptions::SelectionOptions(std::string default_tags) {
  group("Selection");
  add("tags", tags, text({"TAG"}),
      "The names or tags to select. TAG:key=value pins a key of a sweep, or passes --key value",
      {.takes = Takes::list, .by_default = std::move(default_tags)});
  add("models", models, text({"FILE", ValueSyntax::Path::file}),
      "The suite: a JSON list of entries, as in MAD's models.json, or builtin",
      {.by_default = "./models.json if it exists, and otherwise builtin"});
  group("Output");
  add_json_output();
}

suite::Catalogue SelectionOptions::catalogue() const {
  const bool has_own = std::filesystem::exists(std::filesystem::symlink_status("models.json"));
  const std::string source = !models.empty() ? models : has_own ? "models.json" : "builtin";
  return source == "builtin" ? suite::builtin_catalogue() : suite::read_catalogue(source);
}

void check_cases(std::vector<suite::Case>& cases) {
  std::vector<std::filesystem::path> saved_models;
  for (suite::Case& run : cases) {
    try {
      std::error_code absent;
      if (run.workload == "record") {
        check_recording(run);
      } else if (run.is_serving()) {
        check_serving(run);
      } else if (run.is_training()) {
        check_workload(run, saved_models);
      } else if (!std::filesystem::is_regular_file(run.script, absent)) {
        throw BadInput("there is no script " + in_quotes(run.script.string()));
      }
    } catch (const BadInput& error) {
      throw BadInput(fmt::format("{}: {}", run.label, error.what()));
    }
  }
}

}  // namespace accelbench
