#include "cli/suite_options.hpp"

#include <algorithm>

#include "accelbench/error.hpp"
#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/run_options.hpp"
#include "data/dataset.hpp"
#include "job/model_source.hpp"
#include "util/output_file.hpp"

namespace accelbench {
namespace {

const Option& workload_option(const Command& command, const std::string& name) {
  if (name == "--output" || name == "--output-json")
    throw BadInput(fmt::format("the suite sets {} itself; choose the folder with --output-dir", name));
  suite::Words known;
  for (const Option& option : command.options) {
    if (known.emplace_back("--" + option.name) == name) return option;
  }
  throw BadInput(
      fmt::format("{} is not an option of {}.{}", in_quotes(name), command.name, suggestion(name, known)));
}

Arguments workload_arguments(const Command& command, const suite::Words& words) {
  Arguments arguments;
  for (auto word = words.begin(); word != words.end();) {
    const std::string& given = *word++;
    const std::string name = given.substr(0, given.find('='));
    const Option& option = workload_option(command, name);
    const auto has_value = [&] { return word != words.end() && !word->starts_with("--"); };
    suite::Words values = option.takes == Option::Takes::list ? arguments.list(option.name) : suite::Words();
    if (name != given) {
      values.push_back(given.substr(name.size() + 1));
    } else if (option.takes == Option::Takes::flag) {
      values.emplace_back("true");
    } else {
      if (!has_value()) throw BadInput(name + " needs a value");
      values.push_back(*word++);
    }
    while (option.takes == Option::Takes::list && has_value()) values.push_back(*word++);
    arguments.set(option.name, std::move(values), name);
  }
  arguments.merge_config(command.options);
  return arguments;
}

std::vector<std::filesystem::path> workload_inputs(const Arguments& arguments) {
  std::vector<std::filesystem::path> paths;
  for (const std::string option : {"config", "hardware", "model", "data", "eval-data"}) {
    const std::optional<std::string> value = arguments.text(option);
    if (!value || (option == "data" && is_generated_data(*value))) continue;
    if (option != "model" || !suite::has_word(builtin_model_names(), lowercase(*value)))
      paths.emplace_back(*value);
  }
  return paths;
}

/// A model that an earlier case is to save cannot be read yet.
void check_workload(suite::Case& run, std::vector<std::filesystem::path>& saved_models) {
  const bool is_timed = run.workload == "throughput";
  const Arguments arguments =
      workload_arguments(is_timed ? throughput_command() : convergence_command(), run.args);
  run.input_paths = workload_inputs(arguments);
  Warnings warnings;
  const RunPlan plan =
      run_plan_from(arguments, is_timed ? Benchmark::throughput : Benchmark::convergence, warnings);
  const auto is_model = [&](const std::filesystem::path& saved) {
    return arguments.has("model") && same_file(saved, *arguments.text("model"));
  };
  if (std::ranges::none_of(saved_models, is_model)) {
    // Of the two default models, a GPU's allows more --layers.
    const bool is_cpu = lowercase(arguments.text("accelerator").value_or("")) == "cpu";
    Job job =
        job_from(arguments, is_timed && !is_cpu ? DefaultModel::gpu_slice : DefaultModel::tiny, run.devices);
    read_profiling(arguments, plan, job.execution);
  }
  if (arguments.has("save-model")) saved_models.emplace_back(*arguments.text("save-model"));
}

}  // namespace

std::vector<Option> selection_options(const std::string& default_tags) {
  return {
      {"tags", "TAG",
       fmt::format("Names or tags, any of which selects; TAG:key=value adds an option [{}]", default_tags),
       Option::Takes::list},
      {"models", "FILE", "The entries; builtin is the built-in set [./models.json, else builtin]"}};
}

suite::Catalogue catalogue_from(const Arguments& arguments) {
  const bool has_own = std::filesystem::exists(std::filesystem::symlink_status("models.json"));
  const std::string source = arguments.text("models").value_or(has_own ? "models.json" : "builtin");
  return source == "builtin" ? suite::builtin_catalogue() : suite::read_catalogue(source);
}

void check_cases(std::vector<suite::Case>& cases) {
  std::vector<std::filesystem::path> saved_models;
  for (suite::Case& run : cases) {
    try {
      std::error_code absent;
      if (!run.workload.empty()) {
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
