// `compare`: two runs, or two sets of runs.
#include "cli/compare.hpp"

#include <algorithm>
#include <future>

#include "accelbench/error.hpp"
#include "analysis/compare/forms.hpp"
#include "cli/commands.hpp"
#include "cli/outputs.hpp"
#include "util/log.hpp"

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
  if (arguments.flag("final-loss-only") && sets[0].size() + sets[1].size() > 2)
    arguments.refuse("final-loss-only", "it compares two runs, not sets");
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
void refuse_idle_options(const Arguments& arguments, const Comparison& comparison) {
  const auto refuse_any = [&](std::initializer_list<const char*> names, const char* reason) {
    for (const std::string name : names) {
      const bool is_flag = name == "strict" || name == "final-loss-only";
      if (is_flag ? arguments.flag(name) : arguments.has(name)) arguments.refuse(name, reason);
    }
  };
  if (comparison.kind == "throughput") {
    const char* reason = "it is for convergence runs; --max-slowdown gates throughput results";
    refuse_any({"threshold", "window", "final-loss-only", "steps", "loss-margin", "grad-margin",
                "fingerprint-scale", "margin"},
               reason);
    if (!arguments.has("max-slowdown")) refuse_any({"strict"}, reason);
    return;
  }
  refuse_any({"max-slowdown"}, "it is for throughput results, and these are convergence runs");
  if (comparison.kind != "seeds") refuse_any({"margin"}, "it is for sets of seeds; here --threshold applies");
  if (comparison.is_final_loss_only)
    refuse_any({"strict", "loss-margin", "grad-margin", "fingerprint-scale"},
               "--final-loss-only leaves out the checks that it sets");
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
  std::array<Runs, 2> sides;
  for (size_t side = 0; side < sides.size(); ++side) {
    for (const RunFile& run : runs[side]) sides[side].push_back(&run);
  }
  const Comparison comparison = compare_runs(sides[0], sides[1], settings);
  if (comparison.verdict() == Verdict::not_comparable) {
    log_error("not comparable: " + comparison.refusal);
  } else if (runs[0][0].kind == runs[1][0].kind) {
    refuse_idle_options(arguments, comparison);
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
  settings.final_loss_only = arguments.flag("final-loss-only");
  settings.steps = arguments.integer("steps", 1, 1'000'000'000'000);
  settings.window = arguments.integer("window", 1, 1'000'000'000).value_or(settings.window);
  settings.max_slowdown = arguments.fraction("max-slowdown");
  settings.loss_margin = arguments.fraction("loss-margin");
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
    return fmt::format("{} [{:g}]", help, fraction);
  };
  return {"compare",
          "Judge a run against a reference: result files or training logs",
          {
              {"files", "FILE", "The reference, then the candidate", Takes::positional},
              {"baseline", "FILE", "Or several runs of the reference: repeats, or one for each seed",
               Takes::list},
              {"candidate", "FILE", "And one or more of the candidate", Takes::list},
              config_option(),
              {"threshold", "FRACTION",
               with_default("Gap at which final losses, smoothed curves and scores fail", usual.threshold)},
              {"window", "N",
               fmt::format("Points in the final loss, and in each mean of the smoothed curve [{}]",
                           usual.window)},
              {"strict", "", "Also hold each step's loss and gradient norm to tighter margins", Takes::flag},
              {"final-loss-only", "", "Judge only the means of the last losses", Takes::flag},
              {"steps", "N", "Compare only the first N steps, so that a shorter run can pass"},
              {"loss-margin", "FRACTION",
               fmt::format("Largest gap between losses at any one step [{:g} with --strict]",
                           CompareSettings::kStrictLossMargin)},
              {"grad-margin", "FRACTION",
               with_default("Largest gap between gradient norms over a window", usual.grad_margin)},
              {"fingerprint-scale", "X", "Multiplies the fingerprint's margins [1]"},
              {"margin", "FRACTION",
               with_default("Sets of seeds: the margin of equivalence", usual.equivalence_margin)},
              {"max-slowdown", "FRACTION", "Throughput: fail if the candidate is shown to be slower by more"},
              {"column", "NAME", "The loss in a table with several; once, or for each side or file",
               Takes::repeated},
              output_option(),
              {"markdown", "FILE", "Write Markdown here; - is stdout"},
              {"junit", "FILE", "Write JUnit XML here; - is stdout"},
          },
          run_compare};
}

}  // namespace accelbench
