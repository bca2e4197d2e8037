// `compare`: two runs, or two sets of seeds.
#include "cli/compare.hpp"

#include <algorithm>
#include <future>

#include "accelbench/error.hpp"
#include "analysis/compare/forms.hpp"
#include "cli/commands.hpp"
#include "cli/outputs.hpp"
#include "core/log.hpp"

namespace accelbench {
namespace {

/// The reference's files, then the candidate's.
std::array<std::vector<std::string>, 2> file_sets_from(const Arguments& arguments) {
  const std::vector<std::string> pair = arguments.list("files");
  std::array sets{arguments.list("baseline"), arguments.list("candidate")};
  if (pair.size() == 2 && sets[0].empty() && sets[1].empty()) return {{{pair[0]}, {pair[1]}}};
  if (!pair.empty() || sets[0].empty() || sets[1].empty()) {
    throw BadInput(
        "compare takes two files, REFERENCE CANDIDATE, or two sets, --baseline FILE... --candidate FILE...");
  }
  if ((sets[0].size() == 1) != (sets[1].size() == 1))
    throw BadInput("a set of one run has no spread to test; give at least two files on each side");
  return sets;
}

std::array<std::vector<RunFile>, 2> read_runs(const std::array<std::vector<std::string>, 2>& files,
                                              const Arguments& arguments) {
  const std::vector<std::string> columns = arguments.list("column");
  if (columns.size() > 2 && columns.size() != files[0].size() + files[1].size())
    arguments.refuse("column", "give it once, once for each side, or once for each file");
  const auto read_side = [&](size_t side) {
    std::vector<RunFile> runs;
    for (const std::string& file : files[side]) {
      const size_t choice =
          columns.size() > 2 ? side * files[0].size() + runs.size() : std::min(side, columns.size() - 1);
      runs.push_back(read_run_file(file, columns.empty() ? "" : columns[choice]));
    }
    return runs;
  };
  auto candidates = std::async(read_side, 1);
  std::array runs{read_side(0), candidates.get()};
  const auto is_table = [](const RunFile& run) { return run.log.has_columns; };
  const bool has_table = std::ranges::any_of(runs[0], is_table) || std::ranges::any_of(runs[1], is_table);
  if (!columns.empty() && !has_table)
    arguments.refuse("column", "none of the files is a table with a header");
  return runs;
}

/// An option that is set and does nothing would be a gate that cannot fail.
void refuse_idle_options(const Arguments& arguments, const std::string& kind) {
  const std::map<std::string, std::vector<std::string>> options_of{
      {"convergence", {"threshold", "window", "loss-margin", "grad-margin", "fingerprint-scale"}},
      {"throughput", {"max-slowdown"}},
      {"seeds", {"margin"}}};
  for (const auto& [owner, names] : options_of) {
    for (const std::string& name : names) {
      if (owner == kind || !arguments.has(name)) continue;
      arguments.refuse(
          name,
          concat("it is for ", owner == "seeds" ? "sets of seeds" : "two " + owner + " runs", ", and here ",
                 join(options_of.at(kind)), kind == "convergence" ? " apply" : " applies"));
    }
  }
  if (kind == "throughput" && arguments.flag("strict"))
    log_warning("--strict does nothing for throughput results; --max-slowdown gates them");
}

int run_compare(const Arguments& arguments) {
  const CompareSettings settings = compare_settings_from(arguments);
  const auto files = file_sets_from(arguments);

  std::vector<std::filesystem::path> inputs{arguments.text("config").value_or("")};
  for (const auto& side : files) inputs.insert(inputs.end(), side.begin(), side.end());
  Outputs outputs(inputs);
  for (const char* option : {"output", "markdown", "junit"}) outputs.expect_from(arguments, option);
  outputs.move_earlier_aside();

  const std::array<std::vector<RunFile>, 2> runs = read_runs(files, arguments);
  const auto compare_pair = runs[0][0].kind == "throughput" ? compare_throughput : compare_convergence;
  const Comparison comparison = runs[0].size() > 1 ? compare_seeds(runs[0], runs[1], settings)
                                                   : compare_pair(runs[0][0], runs[1][0], settings);
  if (comparison.verdict() == Verdict::not_comparable) {
    log_error("not comparable: " + comparison.refusal);
  } else if (runs[0][0].kind == runs[1][0].kind) {
    refuse_idle_options(arguments, comparison.kind);
  }

  outputs.write("output", dump_json(comparison_json(comparison)));
  if (outputs.has("markdown")) outputs.write("markdown", comparison_markdown(comparison));
  if (outputs.has("junit")) outputs.write("junit", comparison_junit(comparison));
  outputs.finish(comparison_table(comparison));
  constexpr std::array kExitCodes{kExitOk, kExitCheckFailed, kExitInconclusive, kExitBadInput};
  return kExitCodes.at(static_cast<size_t>(comparison.verdict()));
}

}  // namespace

CompareSettings compare_settings_from(const Arguments& arguments) {
  CompareSettings settings;
  settings.strict = arguments.flag("strict");
  settings.window = arguments.integer("window", 1, 1'000'000'000).value_or(settings.window);
  settings.max_slowdown = arguments.fraction("max-slowdown");
  settings.loss_margin = arguments.fraction("loss-margin").value_or(settings.loss_margin);
  settings.grad_margin = arguments.fraction("grad-margin").value_or(settings.grad_margin);
  settings.threshold = arguments.fraction("threshold").value_or(settings.threshold);
  settings.equivalence_margin = arguments.fraction("margin").value_or(settings.equivalence_margin);
  settings.fingerprint_scale = arguments.number("fingerprint-scale").value_or(settings.fingerprint_scale);
  for (const auto& [name, value] : {std::pair("threshold", settings.threshold),
                                    {"margin", settings.equivalence_margin},
                                    {"fingerprint-scale", settings.fingerprint_scale}}) {
    if (value == 0) arguments.refuse(name, "it must be greater than 0");
  }
  return settings;
}

Command compare_command() {
  using Takes = Option::Takes;
  const CompareSettings usual;
  const auto with_default = [](const char* help, double fraction) {
    return concat(help, " [", fraction, "]");
  };
  return {"compare",
          "Judge a run against a reference: result files or training logs",
          {
              {"files", "FILE", "The reference, then the candidate", Takes::positional},
              {"baseline", "FILE", "Or the reference's runs, one for each seed", Takes::list},
              {"candidate", "FILE", "And the candidate's", Takes::list},
              config_option(),
              {"threshold", "FRACTION",
               with_default("Gap between the final losses at which they fail", usual.threshold)},
              {"window", "N", concat("Points in the final loss [", usual.window, "]")},
              {"strict", "", "Also judge the trajectory, gradient norms and fingerprint", Takes::flag},
              {"loss-margin", "FRACTION",
               with_default("Strict: largest gap between losses at any step", usual.loss_margin)},
              {"grad-margin", "FRACTION",
               with_default("Strict: largest mean gap between gradient norms", usual.grad_margin)},
              {"fingerprint-scale", "X", "Strict: multiplies the fingerprint's margins [1]"},
              {"margin", "FRACTION",
               with_default("Sets of seeds: the margin of equivalence", usual.equivalence_margin)},
              {"max-slowdown", "FRACTION", "Throughput: fail if the candidate is slower by more"},
              {"column", "NAME", "The loss in a table with several; once, or for each side or file",
               Takes::repeated},
              output_option(),
              {"markdown", "FILE", "Write Markdown here; - is stdout"},
              {"junit", "FILE", "Write JUnit XML here; - is stdout"},
          },
          run_compare};
}

}  // namespace accelbench
