// What `compare` found, in a form that each kind of report can show.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/run_file.hpp"
#include "analysis/logs/alignment.hpp"
#include "core/workload.hpp"

namespace accelbench {

enum class Verdict { pass, fail, inconclusive, not_comparable };
template <>
inline constexpr auto kNames<Verdict> = std::array{"pass", "fail", "inconclusive", "not_comparable"};

/// A `warning` would have failed under --strict. `skipped` means that the files do not hold what it needs.
enum class Outcome { pass, fail, warning, inconclusive, skipped };
template <>
inline constexpr auto kNames<Outcome> = std::array{"pass", "fail", "warning", "inconclusive", "skipped"};

struct Check {
  std::string name;
  Outcome outcome;
  std::string detail;
};

/// The earliest place at which two runs differ by more than a margin.
struct Divergence {
  int64_t step;
  std::string quantity;  ///< loss, grad_norm, eval_loss or fingerprint
  std::optional<SketchKey> operation;
};

struct CompareSettings {
  double threshold = 0.05;
  int64_t window = 10;
  bool strict = false;
  // docs/compare.md derives these from the measured gaps between healthy runs.
  double loss_margin = 0.02;
  double grad_margin = 0.3;
  double fingerprint_scale = 1;
  double equivalence_margin = 0.01;
  std::optional<double> max_slowdown;
};

struct Comparison {
  std::string kind;  ///< convergence, throughput or seeds
  bool is_strict = false;
  std::vector<std::string> reference;
  std::vector<std::string> candidate;
  std::vector<Platform> platforms;  ///< of all the runs
  std::string refusal;              ///< why the runs are not comparable
  std::string coverage;             ///< the part that was compared, if not the whole
  std::vector<Check> checks;
  std::vector<std::string> warnings;
  std::vector<Difference> differences;  ///< of execution and environment
  std::optional<double> final_loss_gap;
  std::optional<Divergence> first_divergence;
  Json figures = Json::object();
  PairedSeries curves;
  std::string curve_name;
  std::string unit = "step";

  Verdict verdict() const;
  /// The reason for the verdict, in a sentence.
  std::string summary() const;
  /// Such as "step 0, layer 0, rope, forward", or nothing.
  std::string divergence_text() const;
  void warn(const std::string& message);
  /// Keeps the earliest; of two at one step, the first that was noted.
  void note_divergence(const Divergence& found);
};

/// |candidate - reference| / |reference|: 0 if they are equal, and infinite if only the reference is 0.
double relative_gap(double reference, double candidate);
/// A small fraction as a percentage with three figures.
std::string gap_text(double fraction);

/// Fails `comparison` if the run diverged or holds a NaN, and otherwise refuses it if the run did not finish.
/// Returns whether the runs can be compared further.
bool check_soundness(const std::vector<const RunFile*>& runs, Comparison& comparison);

/// Why two result files cannot be compared for their lengths, or nothing.
std::string length_refusal(const RunFile& reference, const RunFile& candidate);

/// Lists how the two were executed differently, and warns of an injected fault or of one file named twice.
void note_setups(const RunFile& reference, const RunFile& candidate, Comparison& comparison);

Comparison compare_convergence(const RunFile& reference, const RunFile& candidate,
                               const CompareSettings& settings);
Comparison compare_throughput(const RunFile& reference, const RunFile& candidate,
                              const CompareSettings& settings);
Comparison compare_seeds(const std::vector<RunFile>& baseline, const std::vector<RunFile>& candidate,
                         const CompareSettings& settings);

}  // namespace accelbench
