#include "cli/suite_options.hpp"

#include "accelbench/error.hpp"
#include "cli/commands.hpp"

namespace accelbench {

std::vector<Option> selection_options(const std::string& default_tags) {
  return {{"tags", "TAG",
           concat("Names or tags, any of which selects; TAG:key=value adds an option [", default_tags, "]"),
           Option::Takes::list},
          {"models", "FILE", "The entries; builtin is the built-in set [./models.json, else builtin]"}};
}

suite::Catalogue catalogue_from(const Arguments& arguments) {
  const bool has_own = std::filesystem::exists(std::filesystem::symlink_status("models.json"));
  const std::string source = arguments.text("models").value_or(has_own ? "models.json" : "builtin");
  return source == "builtin" ? suite::builtin_catalogue() : suite::read_catalogue(source);
}

void check_case(const suite::Case& run) {
  if (run.workload.empty()) {
    std::error_code absent;
    if (std::filesystem::is_regular_file(run.script, absent)) return;
    throw BadInput(concat(run.label, ": there is no script ", in_quotes(run.script.string())));
  }
  suite::Words known;
  for (const Option& option :
       (run.workload == "throughput" ? throughput_command() : convergence_command()).options)
    known.push_back("--" + option.name);
  for (const std::string& word : run.args) {
    const std::string name = word.substr(0, word.find('='));
    if (name == "--output" || name == "--output-json")
      throw BadInput(
          concat(run.label, ": the suite sets ", name, " itself; choose the folder with --output-dir"));
    if (!name.starts_with("--") || suite::has_word(known, name)) continue;
    throw BadInput(concat(run.label, ": ", in_quotes(name), " is not an option of ", run.workload, ".",
                          suggestion(name, known)));
  }
}

}  // namespace accelbench
