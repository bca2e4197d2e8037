// `compare`: two runs, two sets of runs, or a fleet.
#include "cli/compare.hpp"

#include <algorithm>
#include <future>

#include "analysis/compare/forms.hpp"
#include "analysis/fleet/fleet.hpp"
#include "cli/commands.hpp"
#include "cli/compare_inputs.hpp"
#include "cli/outputs.hpp"
#include "util/log.hpp"

namespace accelbench {
namespace {

constexpr const char* kCompareUsage =
    "compare takes two files, REFERENCE CANDIDATE, or two runs and their two score files, or two sets, "
    "--baseline FILE... --candidate FILE..., or --fleet FILE...";

struct CompareOptions : ConvergenceOptions {
  std::vector<std::string> files;
  std::vector<std::string> baseline;
  std::vector<std::string> candidate;
  std::vector<std::string> nodes;
  std::vector<std::string> columns;
  std::vector<std::string> patterns;
  std::string markdown;
  std::string junit;

  CompareOptions() {
    group("Inputs");
    add("files", files, input_file(),
        "Two results, serving results, score files, training logs or folders of logs: the reference, then "
        "the candidate. Two "
        "runs may be followed by their score files",
        {.takes = Takes::positional, .placeholder = "REFERENCE CANDIDATE"});
    add("baseline", baseline, input_file(),
        "In place of two files, one or more reference runs: repeats, or one for each seed",
        {.takes = Takes::list});
    add("candidate", candidate, input_file(), "One or more runs to judge against those of --baseline",
        {.takes = Takes::list});
    add("fleet", nodes, input_file(),
        "In place of two files, the results of three or more nodes. It names those that are slow, compute "
        "differently or have other versions",
        {.takes = Takes::list});
    add("column", columns, text({"NAME"}),
        "The column that holds the loss, in a table with several. Give it once, or for each side or file",
        {.takes = Takes::repeated});
    add("pattern", patterns, text({"REGEX"}),
        "The lines of a log in no known format, such as 'it (?P<step>\\d+) loss (?P<loss>\\S+)'. Other "
        "groups "
        "are grad_norm, eval_loss, epoch and speed. Give it once, or for each side or file",
        {.takes = Takes::repeated});
    add_config();

    group("Outputs");
    add_json_output();
    add_output("markdown", markdown, "Write Markdown to this file, or to stdout with -");
    add_output("junit", junit, "Write JUnit XML to this file, or to stdout with -");

    add_convergence_options();
    add("margin", rules.equivalence_margin, positive_fraction(),
        "For two sets of seeds, the relative difference in mean loss within which they are equivalent");

    group("Throughput check");
    add("max-slowdown", rules.max_slowdown, fraction(),
        "Fail if the candidate is slower than the reference by more than this, such as 5%, beyond their "
        "noise",
        {.by_default = fmt::format("no limit, but {:g} for a fleet", fleet::kUsualSlowdown)});
  }
};

/// The reference's files, then the candidate's. Four files are all on the first side, until their kinds are
/// known.
std::array<std::vector<std::string>, 2> file_sets_from(const CompareOptions& options) {
  const std::vector<std::string>& pair = options.files;
  std::array sets{options.baseline, options.candidate};
  if (pair.size() == 2 && sets[0].empty() && sets[1].empty()) return {{{pair[0]}, {pair[1]}}};
  if (pair.size() == 4 && sets[0].empty() && sets[1].empty()) return {{pair, {}}};
  if (!pair.empty() || sets[0].empty() || sets[1].empty()) {
    throw BadInput(kCompareUsage);
  }
  if (options.rules.final_loss_only && sets[0].size() + sets[1].size() > 2)
    options.refuse("final-loss-only", "it compares two runs, not sets");
  return sets;
}

ComparedSides read_sides(const std::array<std::vector<std::string>, 2>& files,
                         const CompareOptions& options) {
  for (const auto& [name, given] : {std::pair("column", &options.columns), {"pattern", &options.patterns}}) {
    if (given->size() > 2 && given->size() != files[0].size() + files[1].size())
      options.refuse(name, "give it once, once for each side, or once for each file");
  }
  for (const std::string& pattern : options.patterns) {
    if (const std::string refusal = pattern_refusal(pattern); !refusal.empty())
      options.refuse("pattern", refusal);
  }
  const auto read_side = [&](size_t side) {
    ComparedSide read;
    const auto choice = [&](const std::vector<std::string>& given) -> std::string {
      if (given.empty()) return "";
      if (given.size() > 2) return given[side * files[0].size() + read.runs.size() + read.scores.size()];
      return given[std::min(files[1].empty() ? read.runs.size() : side, given.size() - 1)];
    };
    for (const std::string& file : files[side])
      read.add(file, choice(options.columns), choice(options.patterns));
    return read;
  };
  auto candidates = std::async(read_side, 1);
  ComparedSides sides{read_side(0), candidates.get()};
  if (files[1].empty()) {
    std::optional<ComparedSides> split = split_by_kind(std::move(sides[0]));
    if (!split) throw BadInput(kCompareUsage);
    sides = std::move(*split);
  }
  const auto any_log = [&](bool TrainingLog::* flag) {
    return std::ranges::any_of(joined(runs_of(sides[0].runs), runs_of(sides[1].runs)),
                               [&](const RunFile* run) { return run->log.*flag; });
  };
  if (!any_log(&TrainingLog::has_columns))
    options.refuse_any({"column"}, "none of the files is a table with a header");
  if (!any_log(&TrainingLog::has_matched_pattern))
    options.refuse_any({"pattern"}, "it matches no line that has a step and a loss");
  return sides;
}

void refuse_slowdown_without_speed(const CompareOptions& options, const Runs& runs) {
  if (std::ranges::none_of(runs, &RunFile::is_timed))
    options.refuse_any({"max-slowdown"}, "none of the files holds a speed");
}

void refuse_idle_options(const CompareOptions& options, const Runs& runs, const Comparison& comparison) {
  if (comparison.kind == kScoresKind) {
    options.refuse_any({"strict", "window", "steps", "loss-margin", "grad-margin", "fingerprint-scale",
                        "margin", "max-slowdown"},
                       "it is for training runs; --score-margin sets the margin of scores");
    return;
  }
  if (comparison.kind == kServingKind) {
    options.refuse_any({"strict", "threshold", "window", "final-loss-only", "steps", "loss-margin",
                        "grad-margin", "fingerprint-scale", "margin"},
                       "it is for training runs; --max-slowdown gates serving results");
    return;
  }
  if (comparison.kind == "throughput") {
    const char* reason = "it is for convergence runs; --max-slowdown gates throughput results";
    options.refuse_any({"threshold", "window", "final-loss-only", "steps", "loss-margin", "grad-margin",
                        "fingerprint-scale", "margin"},
                       reason);
    if (!options.rules.max_slowdown) options.refuse_any({"strict"}, reason);
    return;
  }
  refuse_slowdown_without_speed(options, runs);
  if (comparison.kind != "seeds")
    options.refuse_any({"margin"}, "it is for sets of seeds; here --threshold applies");
  if (!comparison.is_final_loss_only) return;
  options.refuse_checks_beyond_final_loss();
  options.refuse_any({"max-slowdown"}, "--final-loss-only leaves out the speeds");
}

/// On several threads, since a fleet may have thousands of files.
std::vector<RunFile> read_nodes(const std::vector<std::string>& files) {
  const size_t threads = std::clamp<size_t>(std::thread::hardware_concurrency(), 1, 8);
  std::vector<RunFile> runs(files.size());
  std::vector<std::future<void>> readers(threads);
  for (size_t first = 0; first < threads; ++first) {
    readers[first] = std::async(std::launch::async, [&, first] {
      for (size_t i = first; i < files.size(); i += threads) {
        InputFile file(files[i], limits::kJsonBytes);
        serving::refuse_serving(file.decode_text().bytes(), files[i]);
        runs[i] = run_from_result(parse_json(file.bytes(), files[i]), files[i]);
      }
    });
  }
  for (std::future<void>& reader : readers) reader.get();
  return runs;
}

int compare_fleet(const CompareOptions& options) {
  if (!options.files.empty()) throw BadInput("with --fleet, every file follows that option");
  options.refuse_any(
      {"baseline", "candidate", "column", "pattern", "final-loss-only", "margin", "score-margin", "scores"},
      "it cannot go with --fleet");
  Outputs outputs(options);
  outputs.move_earlier_aside();
  const std::vector<RunFile> runs = read_nodes(options.nodes);
  refuse_slowdown_without_speed(options, runs_of(runs));
  const fleet::Fleet found = fleet::judge(runs_of(runs), options.rules);
  if (!found.refusal.empty()) log_error("not comparable: " + found.refusal);
  outputs.write("output", dump_json(fleet::as_json(found)));
  if (outputs.has("markdown")) outputs.write("markdown", fleet::as_markdown(found));
  if (outputs.has("junit")) outputs.write("junit", fleet::as_junit(found));
  outputs.finish(fleet::as_table(found));
  return exit_code_of(found.verdict());
}

int run_compare(const CompareOptions& options) {
  if (!options.nodes.empty()) return compare_fleet(options);
  const auto files = file_sets_from(options);
  Outputs outputs(options);
  outputs.move_earlier_aside();

  const ComparedSides sides = read_sides(files, options);
  const Comparison comparison = compare_sides(sides, options.rules);
  options.check_score_options(sides[0].scores);
  const std::array runs{runs_of(sides[0].runs), runs_of(sides[1].runs)};
  if (comparison.verdict() == Verdict::not_comparable) {
    log_error("not comparable: " + comparison.refusal);
  } else if (runs[0].empty() || runs[0][0]->result.kind == runs[1][0]->result.kind ||
             comparison.speed_ratio) {
    refuse_idle_options(options, joined(runs[0], runs[1]), comparison);
  }

  outputs.write("output", dump_json(comparison_json(comparison)));
  if (outputs.has("markdown")) outputs.write("markdown", comparison_markdown(comparison));
  if (outputs.has("junit")) outputs.write("junit", comparison_junit(comparison));
  outputs.finish(comparison_table(comparison));
  return exit_code_of(comparison.verdict());
}

}  // namespace

void ConvergenceOptions::add_convergence_options() {
  group("Convergence checks");
  add_flag("strict", rules.strict, "Also hold each step's loss and gradient norm to tighter margins");
  add("threshold", rules.threshold, positive_fraction(),
      "The relative difference at which final losses, smoothed loss curves and scores fail");
  add("window", rules.window, whole_number(1, 1'000'000'000),
      "The number of losses that are averaged for the final loss and for the smoothed curve");
  add("steps", rules.steps, whole_number(1, 1'000'000'000'000),
      "Compare only the first N steps, so that a shorter run can pass");
  add_flag("final-loss-only", rules.final_loss_only,
           "Compare only the final losses, and skip every other check");
  add("loss-margin", rules.loss_margin, fraction(), "The largest relative difference in loss at any one step",
      {.by_default =
           fmt::format("{:g} with --strict, twice that for a mixture of experts, and otherwise no limit",
                       CompareSettings::kStrictLossMargin)});
  add("grad-margin", rules.grad_margin, fraction(),
      "The largest relative difference in gradient norm over a window of steps",
      {.by_default =
           fmt::format("{:g}, and twice that for a mixture of experts", CompareSettings::kGradMargin)});
  add("fingerprint-scale", rules.fingerprint_scale, positive_number(),
      "Multiply the margins of the fingerprint, which compares each operation's output in the first step");

  group("Task scores");
  add("score-margin", rules.score_margin, positive_fraction(),
      "The share of the reference's score that the candidate may lose", {.by_default = "the threshold"});
  add("scores", rules.scores, text({"NAME"}),
      "The scores that count, such as bleu chrf, or tasks or metrics of lm-evaluation-harness",
      {.takes = Takes::list, .by_default = "all"});
}

void ConvergenceOptions::check_score_options(const std::vector<scoring::ScoreFile>& files) const {
  if (files.empty()) return refuse_any({"score-margin", "scores"}, "none of the files is a score file");
  refuse_any({"final-loss-only"}, "it would leave out the score files");
  for (const std::string& word : rules.scores) {
    std::vector<std::string> keys;
    bool is_known = false;
    for (const scoring::ScoreFile& file : files) {
      is_known |= !file.shortfall.empty();
      for (const scoring::Score& score : file.scores) {
        is_known |= names_score(word, score);
        if (&file == &files.front()) keys.push_back(score.key);
      }
    }
    if (!is_known)
      refuse("scores",
             fmt::format("there is no {}; {} has {}", in_quotes(word), files.front().name, join(keys)));
  }
}

void ConvergenceOptions::refuse_any(std::initializer_list<const char*> names, std::string_view reason) const {
  for (const char* name : names) {
    if (has(name)) refuse(name, reason);
  }
}

void ConvergenceOptions::refuse_checks_beyond_final_loss() const {
  refuse_any({"strict", "loss-margin", "grad-margin", "fingerprint-scale"},
             "--final-loss-only leaves out the checks that it sets");
}

Command compare_command() {
  return {{"compare",
           "Judge a run's learning, scores or speed against a reference, from results or training logs",
           {"h100.json mi300x.json", "h100.json mi300x.json h100-scores.json mi300x-scores.json",
            "--baseline h100/*.json --candidate mi300x/*.json --max-slowdown 5%", "--fleet nodes/*.json"}},
          run_compare};
}

}  // namespace accelbench
