#include "analysis/suite/result_gate.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "accelbench/error.hpp"
#include "analysis/compare/comparison.hpp"
#include "analysis/suite/mad_output.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace fs = std::filesystem;
namespace {

/// The files that may hold an entry's results, the oldest first. A later run moves them to NAME.bakN.
std::vector<fs::path> stored_results(const Case& run, const fs::path& folder) {
  constexpr std::string_view kEnd = "_results.json";
  const std::string stem = plain_stem(run.name);
  std::set<std::pair<int64_t, fs::path>> by_age;
  std::error_code absent;
  for (const auto& file : fs::directory_iterator(folder, absent)) {
    const std::string name = file.path().filename().string();
    const size_t end = name.rfind(kEnd);
    if (!name.starts_with(stem) || end == std::string::npos || !file.is_regular_file(absent)) continue;
    const std::string backup = name.substr(end + kEnd.size());
    if (backup.empty()) by_age.emplace(INT64_MAX, file.path());
    if (backup.starts_with(".bak")) by_age.emplace(parse_integer(backup.substr(4)).value_or(0), file.path());
  }
  std::vector<fs::path> files;
  files.reserve(by_age.size());
  for (const auto& file : by_age) files.push_back(file.second);
  return files;
}

/// A row has its figure in full, so that tells its result from any other.
bool gave_row(const fs::path& file, const Row& row) {
  constexpr double kSpreadsheetRounding = 1e-9;
  try {
    const Row own = result_table(read_json(file)).rows.front();
    const double figure = number_in(row).value();
    const double gap = number_in(own).value_or(NAN) - figure;
    return cell(own, "metric") == cell(row, "metric") &&
           std::abs(gap) <= kSpreadsheetRounding * std::abs(figure);
  } catch (const std::exception&) {
    return false;  // a damaged file is not the one that is sought
  }
}

fs::path find_result(const Case& run, const EarlierRun& earlier, const fs::path& own) {
  fs::path found;
  size_t matches = 0;
  for (const fs::path& file : stored_results(run, earlier.folder)) {
    if (same_file(file, own) || !gave_row(file, earlier.row)) continue;
    found = file;
    if (++matches > earlier.repeats) break;
  }
  return found;
}

Comparison compare_files(const Case& run, const fs::path& reference, const fs::path& candidate,
                         double max_regression) {
  CompareSettings settings;
  if (run.workload == "throughput") {
    settings.max_slowdown = max_regression;
    return compare_throughput(read_run_file(reference, ""), read_run_file(candidate, ""), settings);
  }
  // A limit that was widened for a noisy machine's speed must not let wrong learning through.
  constexpr double kLeastThreshold = 1e-12;
  settings.threshold = std::clamp(max_regression, kLeastThreshold, settings.threshold);
  return compare_convergence(read_run_file(reference, ""), read_run_file(candidate, ""), settings);
}

}  // namespace

Judgement compare_results(const Case& run, const EarlierRun& earlier, const fs::path& result,
                          double max_regression) {
  using Gate = Judgement::Gate;
  const fs::path reference = find_result(run, earlier, result);
  if (reference.empty()) {
    return {.gate = Gate::inconclusive,
            .note = fmt::format("{} alone cannot decide, and {} holds no result of a healthy run with the "
                                "baseline's figure; keep {} beside the baseline, or make a new one",
                                cell(earlier.row, "metric"), in_quotes(earlier.folder.string()),
                                result.filename().string())};
  }
  try {
    const Comparison comparison = compare_files(run, reference, result, max_regression);
    const Verdict verdict = comparison.verdict();
    // Its remedies name options of `compare`, and `run` has a --baseline too.
    const char* speaker = verdict == Verdict::inconclusive ? "`compare` says: " : "";
    const std::string place = verdict == Verdict::fail ? comparison.divergence_text() : "";
    return {.gate = verdict == Verdict::pass           ? Gate::pass
                    : verdict == Verdict::fail         ? Gate::regression
                    : verdict == Verdict::inconclusive ? Gate::inconclusive
                                                       : Gate::not_comparable,
            .note = fmt::format("{}{}{}{}", speaker, comparison.summary(),
                                place.empty() ? "" : "; first divergence: ", place),
            .baseline_result = reference};
  } catch (const BadInput& error) {
    return {.note = error.what(), .baseline_result = reference};
  }
}

}  // namespace accelbench::suite
