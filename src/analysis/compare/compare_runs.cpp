// The one way into a verdict, for every command.
#include <algorithm>

#include "analysis/compare/methods.hpp"
#include "analysis/compare/soundness.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// A log's name is its file's, followed by the column if one was chosen.
std::string column_of(const RunFile& run) {
  return run.log.name.substr(std::min(run.path.string().size(), run.log.name.size()));
}

/// A run agrees with itself, and a copy in a set would shrink its spread.
std::string repeated_file_refusal(const Runs& runs) {
  for (size_t i = 0; i < runs.size(); ++i) {
    for (size_t earlier = 0; earlier < i; ++earlier) {
      if (same_file(runs[earlier]->path, runs[i]->path) && column_of(*runs[earlier]) == column_of(*runs[i]))
        return runs[i]->log.name + " is given twice, and a run cannot be a check on itself";
    }
  }
  return "";
}

/// Beside a throughput result, a recording counts for its speed alone.
bool are_speeds_only(const Runs& runs) {
  const auto is_throughput = [](const RunFile* run) {
    return run->result.kind == recorded::Benchmark::throughput;
  };
  return is_throughput(runs.front()) ||
         (std::ranges::any_of(runs, is_throughput) && std::ranges::all_of(runs, &RunFile::is_timed));
}

std::string kind_refusal(const Runs& runs) {
  if (std::ranges::all_of(runs, &RunFile::is_timed)) return "";
  for (const RunFile* run : runs) {
    if (run->result.kind != runs.front()->result.kind)
      return fmt::format("kind differs: {} is {} and {} is {}", runs.front()->log.name,
                         name_of(runs.front()->result.kind), run->log.name, name_of(run->result.kind));
  }
  return "";
}

/// Repeats of one seed are several references, and no sample of seeds.
bool are_sets_of_seeds(const Runs& references, const Runs& candidates) {
  const auto repeats_first = [&](const RunFile* run) { return run->has_seed_of(*references.front()); };
  return references.size() > 1 && candidates.size() > 1 && !std::ranges::all_of(references, repeats_first);
}

void describe_runs(const Runs& references, const Runs& candidates, Comparison& comparison) {
  for (const RunFile* run : references) comparison.reference.push_back(run->label());
  for (const RunFile* run : candidates) comparison.candidate.push_back(run->label());
  for (const RunFile* run : joined(references, candidates)) {
    add_platform(comparison.platforms, run->platform());
    for (const std::string& note : run->log.notes)
      comparison.warn(note.starts_with(run->log.name) ? note : fmt::format("{}: {}", run->log.name, note));
    if (run->result.kind == recorded::Benchmark::convergence && !run->result.injected_fault().empty())
      comparison.warn(
          fmt::format("{} was run with --inject-fault {}; the verdict comes from its numbers alone",
                      run->log.name, run->result.injected_fault()));
  }
  const RunFile& reference = *references.front();
  const RunFile& candidate = *candidates.front();
  comparison.unit = reference.log.unit;
  if (!reference.is_ours() || !candidate.is_ours()) return;
  comparison.differences =
      differences(reference.result.execution.json, candidate.result.execution.json, "execution");
  for (Difference& found :
       differences(reference.result.environment.json, candidate.result.environment.json, "environment"))
    comparison.differences.push_back(std::move(found));
}

/// The worst candidate gives the verdict, the figures and the curves.
void judge_each_candidate(const Runs& references, const Runs& candidates, const CompareSettings& settings,
                          Comparison& comparison) {
  if (candidates.size() == 1) return judge_convergence_run(references, *candidates[0], settings, comparison);
  Outcome worst = Outcome::skipped;
  for (const RunFile* candidate : candidates) {
    Comparison part;
    judge_convergence_run(references, *candidate, settings, part);
    comparison.include(part, candidate->log.name);
    if (part.checks.empty()) continue;
    const Outcome outcome = std::ranges::max(part.checks, {}, &Check::outcome).outcome;
    if (outcome <= worst) continue;
    worst = outcome;
    comparison.coverage = part.coverage;
    comparison.final_loss_gap = part.final_loss_gap;
    comparison.fingerprints_agree = part.fingerprints_agree;
    comparison.figures = part.figures;
    comparison.curves = part.curves;
    comparison.curve_name = part.curve_name;
  }
}

/// Speeds that do not compare leave the verdict on learning as it is, unless a limit was set on them.
void add_speed(const Runs& references, const Runs& candidates, const CompareSettings& settings,
               Comparison& comparison) {
  if (std::ranges::none_of(joined(references, candidates), &RunFile::is_timed)) return;
  const std::optional<double> limit = comparison.refusal.empty() ? settings.max_slowdown : std::nullopt;
  const std::string refusal = judge_speed(references, candidates, limit, comparison);
  if (refusal.empty()) return;
  comparison.add(limit ? Check{kSlowdownCheck, Outcome::inconclusive, refusal}
                       : Check{"Speed ratio", Outcome::skipped, refusal});
}

void judge_sound_runs(const Runs& references, const Runs& candidates, const CompareSettings& settings,
                      Comparison& comparison) {
  comparison.refusal = kind_refusal(joined(references, candidates));
  if (!comparison.refusal.empty()) return;
  if (comparison.kind == "throughput") {
    comparison.refusal = judge_speed(references, candidates, settings.max_slowdown, comparison);
  } else if (settings.final_loss_only) {
    judge_final_loss_only(*references.front(), *candidates.front(), settings, comparison);
  } else {
    (comparison.kind == "seeds" ? judge_seeds : judge_each_candidate)(references, candidates, settings,
                                                                      comparison);
    add_speed(references, candidates, settings, comparison);
  }
}

}  // namespace

Comparison compare_runs(const Runs& references, const Runs& candidates, const CompareSettings& settings) {
  const Runs runs = joined(references, candidates);
  const bool is_speed = are_speeds_only(runs);
  const bool is_seeds = !is_speed && are_sets_of_seeds(references, candidates);
  Comparison comparison{.kind = is_speed   ? "throughput"
                                : is_seeds ? "seeds"
                                           : "convergence",
                        .is_strict = settings.strict && !is_speed,
                        .is_final_loss_only = settings.final_loss_only && !is_speed};
  describe_runs(references, candidates, comparison);
  comparison.refusal = repeated_file_refusal(runs);
  if (!comparison.refusal.empty()) return comparison;
  check_audits(runs, comparison);
  if (comparison.is_final_loss_only || check_soundness(runs, comparison))
    judge_sound_runs(references, candidates, settings, comparison);
  locate_by_audits(runs, comparison);
  return comparison;
}

Comparison compare_speeds(const Runs& references, const Runs& candidates,
                          std::optional<double> max_slowdown) {
  Comparison comparison{.kind = "throughput"};
  if (check_soundness(joined(references, candidates), comparison))
    comparison.refusal = judge_speed(references, candidates, max_slowdown, comparison);
  return comparison;
}

}  // namespace accelbench
