#include <algorithm>
#include <cmath>

#include "analysis/compare/checks.hpp"
#include "analysis/compare/fingerprint_margins.hpp"
#include "analysis/compare/near_ties.hpp"
#include "analysis/compare/recordings.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

using recorded::TensorName;

constexpr const char* kCheckName = "Fingerprint";

SketchGaps gaps_between(const Sketch& reference, const Sketch& candidate) {
  double squares = 0;
  for (size_t i = 0; i < reference.projections.size(); ++i)
    squares += std::pow(candidate.projections[i] - reference.projections[i], 2);
  return {relative_gap(reference.norm, candidate.norm),
          squares == 0
              ? 0
              : std::sqrt(squares / static_cast<double>(reference.projections.size())) / reference.norm};
}

/// A warm-up starts at a learning rate of 0, so the first update is then that of step 1.
int64_t step_of(const TensorName& key, const RunFile& run) {
  const Json& rates = run.result.workload.at("optimiser.first_lrs");
  const bool warms_up = run.result.workload.number("optimiser.lr_warmup").value_or(0) != 0 ||
                        (rates.is_array() && !rates.empty() && rates[0] == 0);
  return key.direction == Direction::update && warms_up ? 1 : 0;
}

/// One of a result's two fingerprints.
struct FingerprintKind {
  recorded::Fingerprint recorded::Result::* sketches;
  SketchGaps (FingerprintMargins::*margins)(const TensorName&) const;
  bool is_isolated;
  const char* figure;
};

constexpr FingerprintKind kIsolated{&recorded::Result::isolated_fingerprint, &FingerprintMargins::isolated,
                                    true, "worst_isolated_fingerprint_share"};
constexpr FingerprintKind kAsComputed{&recorded::Result::fingerprint, &FingerprintMargins::as_computed, false,
                                      "worst_fingerprint_share"};

/// All that rounding leaves certain of an ill-conditioned gradient.
bool has_same_magnitude(const Sketch& reference, const Sketch& candidate) {
  return candidate.norm <= 10 * reference.norm && reference.norm <= 10 * candidate.norm;
}

bool are_isolated(const RunFile& reference, const RunFile& candidate) {
  const recorded::Fingerprint& first = reference.result.isolated_fingerprint;
  const recorded::Fingerprint& second = candidate.result.isolated_fingerprint;
  return !first.empty() && !second.empty() && first.leaves_rows_out == second.leaves_rows_out;
}

Check check_kind(const FingerprintKind& kind, const RunFile& reference, const RunFile& candidate,
                 double scale, Comparison& comparison) {
  const FingerprintMargins all_margins(reference.result, candidate.result);
  const NearTies near_ties(reference.result, candidate.result);
  std::map<TensorName, const Sketch*> unmatched;
  for (const auto& [key, sketch] : candidate.result.*kind.sketches) unmatched.emplace(key, &sketch);
  const bool are_gradients_isolated =
      are_isolated(reference, candidate) &&
      std::ranges::any_of(reference.result.isolated_fingerprint,
                          [](const auto& entry) { return entry.first.direction != Direction::update; });
  // Padding has activations, but no gradient and no loss.
  const bool have_same_rows =
      (reference.result.*kind.sketches).leaves_rows_out == (candidate.result.*kind.sketches).leaves_rows_out;
  std::string doubt;
  size_t agreeing = 0;
  double worst = 0;
  for (const auto& [key, expected] : reference.result.*kind.sketches) {
    const auto found = unmatched.extract(key);
    if (found.empty()) {
      if (doubt.empty())
        doubt = fmt::format("the fingerprint of {} lacks {}", candidate.log.name, key.label());
      continue;
    }
    if (!have_same_rows && key.direction == Direction::forward && key.operation != "loss") continue;
    const Sketch& sketch = *found.mapped();
    if (kind.is_isolated && near_ties.may_explain_isolated(key, expected, sketch)) continue;
    const bool may_be_rounding =
        !kind.is_isolated && ((all_margins.is_ill_conditioned(key) && has_same_magnitude(expected, sketch)) ||
                              near_ties.may_explain(key, expected, sketch));
    if (may_be_rounding && are_gradients_isolated) continue;
    const SketchGaps gaps = gaps_between(expected, sketch);
    const SketchGaps usual = (all_margins.*kind.margins)(key);
    const SketchGaps margins{usual.norm * scale, usual.distance * scale};
    if (gaps.norm <= margins.norm && gaps.distance <= margins.distance) {
      ++agreeing;
      worst = std::max({worst, gaps.norm / margins.norm, gaps.distance / margins.distance});
      continue;
    }
    const bool is_lost = reference.result.is_of_python() && key.direction != Direction::forward &&
                         (expected.norm == 0 || sketch.norm == 0);
    const auto [place, remark] = is_lost ? Culprit{module_of(key), ""} : culprit_of(key);
    const std::string extent =
        is_lost ? "it is zero or missing in " + (expected.norm == 0 ? reference : candidate).log.name
                : fmt::format("norm by {} (margin {}), values by {} (margin {})", gap_text(gaps.norm),
                              gap_text(margins.norm), gap_text(gaps.distance), gap_text(margins.distance));
    const std::string difference = fmt::format("first differs at {}{}{}: {}", place.label(), remark,
                                               kind.is_isolated ? ", in isolation" : "", extent);
    if (!may_be_rounding) {
      comparison.note_divergence({kind.is_isolated ? 0 : step_of(key, reference), "fingerprint", place});
      return {kCheckName, Outcome::fail, difference};
    }
    if (doubt.empty())
      doubt = fmt::format("{}. Rounding can do that to a trained model or a router; {}", difference,
                          reference.result.is_recording() ? "record both runs in one layout, with the audit"
                                                          : "make both results with this version");
  }
  if (doubt.empty() && !unmatched.empty())
    doubt =
        fmt::format("the fingerprint of {} lacks {}", reference.log.name, unmatched.begin()->first.label());
  if (!doubt.empty()) return {kCheckName, Outcome::inconclusive, doubt};
  comparison.figures[kind.figure] = worst;
  return {kCheckName, Outcome::pass,
          fmt::format("{} tensors agree; the worst uses {} of its margin{}", agreeing, percent(worst, 0),
                      kind.is_isolated ? "" : near_ties.remark())};
}

Check check_both_kinds(const RunFile& reference, const RunFile& candidate, const CompareSettings& settings,
                       Comparison& comparison) {
  const auto check = [&](const FingerprintKind& kind) {
    return check_kind(kind, reference, candidate, settings.fingerprint_scale, comparison);
  };
  // The isolated one is surer of the place. The other also sees the data, and how operations are joined.
  std::optional<Check> isolated;
  if (are_isolated(reference, candidate)) isolated = check(kIsolated);
  if (isolated && isolated->outcome == Outcome::fail) return *isolated;
  Check found = check(kAsComputed);
  if (isolated && isolated->outcome > found.outcome) return *isolated;
  if (isolated && found.outcome == Outcome::pass) found.detail += ". In isolation, " + isolated->detail;
  comparison.fingerprints_agree = found.outcome == Outcome::pass;
  return found;
}

/// The rehearsal that isolates the modules turns dropout off, so it holds where the first step does not.
Check check_modules(const RunFile& reference, const RunFile& candidate, const CompareSettings& settings,
                    Comparison& comparison) {
  const std::string randomness = device_randomness({&reference, &candidate});
  const bool have_same_weights =
      reference.result.workload.at("weights") == candidate.result.workload.at("weights");
  if (!have_same_weights)
    return {kCheckName, Outcome::skipped, randomness.empty() ? "the weights differ" : randomness};
  const auto [first, second] = with_matching_modules(reference, candidate, comparison);
  if (randomness.empty()) {
    if (first.result.fingerprint.empty()) return {kCheckName, Outcome::skipped, "the runs share no tensor"};
    return check_both_kinds(first, second, settings, comparison);
  }
  if (are_isolated(first, second)) {
    const Check isolated = check_kind(kIsolated, first, second, settings.fingerprint_scale, comparison);
    comparison.add({"Modules without dropout", isolated.outcome, isolated.detail});
  }
  return {kCheckName, Outcome::skipped, randomness};
}

}  // namespace

Check check_fingerprints(const RunFile& reference, const RunFile& candidate, const CompareSettings& settings,
                         Comparison& comparison) {
  for (const RunFile* run : {&reference, &candidate}) {
    if (!run->is_ours())
      return {kCheckName, Outcome::skipped, run->log.name + " is of a format that has none"};
  }
  if (reference.result.is_of_python() != candidate.result.is_of_python() ||
      reference.result.is_recording() != candidate.result.is_recording())
    return {kCheckName, Outcome::skipped,
            "the runs are of different engines, which sketch different tensors"};
  for (const RunFile* run : {&reference, &candidate}) {
    if (run->result.fingerprint.empty() && !run->result.is_recording())
      return {kCheckName, Outcome::inconclusive,
              run->log.name + " has no fingerprint that this version reads; make it again with this version"};
  }
  return (reference.result.is_of_python() ? check_modules : check_both_kinds)(reference, candidate, settings,
                                                                              comparison);
}

}  // namespace accelbench
