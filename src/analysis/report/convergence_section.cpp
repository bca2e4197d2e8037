// Whether the runs learned the same thing: what `compare` found, with the curves.
#include <ranges>

#include "analysis/report/sections.hpp"

namespace accelbench::report {
namespace {

constexpr size_t kMostPairsInDetail = 6;

Line curve_line(const std::string& name, const std::vector<int64_t>& steps,
                const std::vector<double>& values) {
  Line line{name};
  line.points.reserve(steps.size());
  for (size_t i = 0; i < steps.size(); ++i) line.points.push_back({static_cast<double>(steps[i]), values[i]});
  return line;
}

Axis step_axis(const Comparison& comparison) {
  Axis axis{comparison.unit};
  if (comparison.first_divergence)
    axis.rule = {static_cast<double>(comparison.first_divergence->step), "first divergence"};
  return axis;
}

/// For runs that `compare` did not align: each one's losses as its file holds them.
Chart own_curves(const Runs& runs, const Axis& steps) {
  Chart chart{steps, {"Training loss"}};
  for (const Run* run : runs) {
    if (run == nullptr || run->log.unit != steps.title) continue;
    const Series& loss = run->log.train_loss;
    chart.lines.push_back(curve_line(run->name, loss.steps, loss.values));
  }
  return chart;
}

void add_curves(Section& section, const RunComparison& pair, const CompareSettings& settings) {
  const Comparison& comparison = pair.comparison;
  const PairedSeries& curves = comparison.curves;
  if (comparison.verdict() == Verdict::not_comparable) return;
  if (curves.steps.empty()) {
    section.chart(own_curves({pair.reference, pair.candidate}, step_axis(comparison)));
    return;
  }
  section.chart({step_axis(comparison),
                 {capitalised(comparison.curve_name)},
                 {curve_line(pair.reference->name, curves.steps, curves.reference),
                  curve_line(pair.candidate->name, curves.steps, curves.candidate)}});
  std::vector<double> gaps(curves.steps.size());
  std::ranges::transform(curves.reference, curves.candidate, gaps.begin(), relative_gap);
  section.chart({step_axis(comparison),
                 {.title = "Gap between the losses",
                  .from_zero = true,
                  .format = gap_text,
                  .rule = Mark{settings.point_margin().value_or(settings.threshold),
                               settings.point_margin() ? "margin" : "threshold"}},
                 {curve_line("As a share of the reference's", curves.steps, gaps)}});
}

Grid checks_grid(const Comparison& comparison) {
  constexpr std::array kTones{Tone::neutral, Tone::good, Tone::caution, Tone::bad};
  Grid grid = text_grid({"Check", "Outcome", "Detail"});
  for (const Check& check : comparison.checks) {
    grid.rows.push_back(
        {{check.name},
         {capitalised(name_of(check.outcome)), "", kTones.at(static_cast<size_t>(check.outcome))},
         {check.detail}});
  }
  return grid;
}

void add_pair(Section& section, const RunComparison& pair, const CompareSettings& settings) {
  const Comparison& comparison = pair.comparison;
  section.heading(pair.candidate->name + (pair.reference ? " against " + pair.reference->name : ""));
  section.callout(tone_of(comparison), verdict_word(comparison), comparison.summary());
  if (comparison.first_divergence)
    section.callout(tone_of(comparison), "First divergence", comparison.divergence_text());
  for (const std::string& warning : comparison.warnings) section.warning(warning, pair.candidate->name);
  add_curves(section, pair, settings);
  section.table(checks_grid(comparison));
  std::vector<Difference> executions = comparison.differences;
  std::erase_if(executions, [](const Difference& found) { return !found.field.starts_with("execution."); });
  if (!executions.empty())
    section.remark(fmt::format("What changed from the reference: {}.", changes_text(executions)));
}

Grid verdicts_grid(const std::vector<RunComparison>& comparisons) {
  Grid grid{{{"Run"},
             text_column("Reference"),
             text_column("Verdict"),
             {"Final gap"},
             text_column("First divergence")}};
  for (const auto& [reference, candidate, comparison] : comparisons) {
    grid.rows.push_back({{candidate->name},
                         {reference ? reference->name : ""},
                         {verdict_word(comparison), "", tone_of(comparison)},
                         {if_known(comparison.final_loss_gap, gap_text)},
                         {comparison.divergence_text()}});
  }
  return grid;
}

Grid verdict_files_grid(const std::vector<VerdictFile>& verdicts) {
  Grid grid = text_grid({"File", "Verdict", "Reason"});
  for (const VerdictFile& file : verdicts)
    grid.rows.push_back(
        {{file.name}, {verdict_word(file.verdict), "", tone_of(file.verdict)}, {file.reason}});
  return grid;
}

void add_suites_curves(Section& section, const Runs& runs) {
  if (runs.empty()) return;
  section.remark("Each entry's own losses. Only the suite's gate judges them, against the entry's baseline.");
  for (const Run* run : runs | std::views::take(2 * kMostPairsInDetail))
    section.chart(own_curves({run}, {run->log.unit}));
  if (runs.size() > 2 * kMostPairsInDetail)
    section.remark(fmt::format("These are the first {} of {}.", 2 * kMostPairsInDetail, runs.size()));
}

}  // namespace

void fill_convergence(Section& section, const Inputs& inputs) {
  if (inputs.is_suites_folder) return add_suites_curves(section, inputs.convergence_runs);
  const std::vector<RunComparison>& comparisons = inputs.comparisons;
  if (!comparisons.empty()) {
    const CompareSettings& settings = inputs.settings;
    section.remark(settings.final_loss_only ? "Only the final losses were compared."
                   : settings.strict ? "Every check counts, and each single loss must be within its margin."
                                     : "Every check counts: one failure fails the run.");
  }
  if (comparisons.size() > 1) section.table(verdicts_grid(comparisons));
  if (comparisons.size() > kMostPairsInDetail)
    section.remark(fmt::format("The first {} follow in detail.", kMostPairsInDetail));
  for (size_t i = 0; i < std::min(comparisons.size(), kMostPairsInDetail); ++i)
    add_pair(section, comparisons[i], inputs.settings);
  section.table(verdict_files_grid(inputs.verdicts), "Earlier comparisons");
  for (const Run* run : inputs.unpaired | std::views::take(kMostPairsInDetail)) {
    section.heading(run->name);
    section.callout(Tone::caution, "Not compared", "no other run has its workload or its name");
    section.chart(own_curves({run}, {run->log.unit}));
  }
}

}  // namespace accelbench::report
