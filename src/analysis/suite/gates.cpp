#include <re2/re2.h>

#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/suite/baseline.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace fs = std::filesystem;
namespace {

/// A row has its figure in full, so that tells its result from any other.
bool gave_row(const fs::path& file, const Row& row) {
  constexpr double kSpreadsheetRounding = 1e-9;
  try {
    const recorded::Metric headline = recorded::read_result(file).metrics().front();
    const double figure = number_in(row).value();
    return headline.name == cell(row, "metric") &&
           std::abs(headline.value - figure) <= kSpreadsheetRounding * std::abs(figure);
  } catch (const std::exception&) {
    return false;  // a damaged file is not the one that is sought
  }
}

CompareSettings gate_settings(const Case& run, double max_regression) {
  if (run.workload == "throughput") return {.max_slowdown = max_regression};
  // A limit that was widened for a noisy machine's speed must not let wrong learning through.
  constexpr double kLeastThreshold = 1e-12;
  return {.threshold = std::clamp(max_regression, kLeastThreshold, CompareSettings().threshold)};
}

}  // namespace

Better better_way(const std::string& metric) {
  static const std::string kTime = R"(\b(ns|us|ms|s|secs?|seconds?|min|minutes?|hours?)\b)";
  static const RE2 kRate(R"(\bper )" + kTime);
  static const RE2 kGain(R"(\b(throughput|[tg]?flops|mfu|tps|qps|fps|bandwidth|accuracy)\b)");
  static const RE2 kCost(R"(\b(latency|time|duration|ttft|tpot|itl|e2el|memory|errors|failures)\b|)" + kTime);
  static const RE2 kSeparator("[^a-z0-9]+", RE2::Latin1);
  std::string words = replaced(lowercase(metric), "/", " per ");
  RE2::GlobalReplace(&words, kSeparator, " ");
  // A rate's unit of time is taken out, so that it does not count as a cost.
  const bool is_gain = RE2::GlobalReplace(&words, kRate, "") > 0 || RE2::PartialMatch(words, kGain);
  if (is_gain == RE2::PartialMatch(words, kCost)) return Better::neither;
  return is_gain ? Better::higher : Better::lower;
}

double relative_change(const Row& earlier, const Row& row) {
  const double before = number_in(earlier).value();
  const double now = number_in(row).value_or(NAN);
  return now == before ? 0 : (now - before) / std::abs(before);
}

Judgement Baseline::judge_figure(const Case& run, const Row& earlier, const Row& row) const {
  const std::string& metric = cell(row, "metric");
  const Better way = run.better.contains(metric) ? run.better.at(metric) : better_way(metric);
  const double change = relative_change(earlier, row);
  const bool has_improved = way == (change > 0 ? Better::higher : Better::lower);
  // The allowance keeps a change of exactly the limit from failing by rounding.
  if (has_improved || std::abs(change) <= max_regression_ + 1e-12) return {Verdict::pass};
  return {Verdict::fail, fmt::format("the baseline is {}, and the limit is {:.4g}%{}",
                                     human_rate(number_in(earlier).value()), 100 * max_regression_,
                                     way == Better::neither ? " either way" : "")};
}

/// A later run moves a result to NAME.bakN, so those are searched too, the oldest first.
fs::path Baseline::find_result(const Case& run, const Row& earlier, const fs::path& own) const {
  const RE2 result_name(RE2::QuoteMeta(plain_stem(run.name)) + R"(.*_results\.json(?:\.bak(.*))?)");
  std::set<std::pair<int64_t, fs::path>> by_age;
  std::error_code absent;
  for (const auto& file : fs::directory_iterator(folder_, absent)) {
    std::string backup;
    if (RE2::FullMatch(file.path().filename().string(), result_name, &backup) && file.is_regular_file(absent))
      by_age.emplace(parse_integer(backup).value_or(INT64_MAX), file.path());
  }
  // Reruns on one device give the very same figure, and then the nth such row came from the nth such file.
  auto repeats = std::count_if(table_.rows.data(), &earlier, [&](const Row& other) {
    return cell(other, "model") == cell(earlier, "model") &&
           cell(other, "performance") == cell(earlier, "performance");
  });
  fs::path found;
  for (const auto& [age, file] : by_age) {
    if (same_file(file, own) || !gave_row(file, earlier)) continue;
    found = file;
    if (repeats-- == 0) break;
  }
  return found;
}

Judgement Baseline::judge_result(const Case& run, const Row& earlier, const fs::path& result) const {
  const fs::path found = find_result(run, earlier, result);
  if (found.empty()) {
    return {Verdict::inconclusive,
            fmt::format("{} alone cannot decide, and {} holds no result of a healthy run with the "
                        "baseline's figure; keep {} beside the baseline, or make a new one",
                        cell(earlier, "metric"), in_quotes(folder_.string()), result.filename().string())};
  }
  try {
    const RunFile reference = read_run_file(found, "");
    const RunFile candidate = read_run_file(result, "");
    const Comparison comparison =
        compare_runs({&reference}, {&candidate}, gate_settings(run, max_regression_));
    Judgement judgement{comparison.verdict(), comparison.summary(), found};
    // Its remedies name options of `compare`, and `run` has a --baseline too.
    if (judgement.verdict == Verdict::inconclusive) judgement.note.insert(0, "`compare` says: ");
    if (judgement.verdict == Verdict::fail && comparison.first_divergence)
      judgement.note += "; first divergence: " + comparison.divergence_text();
    return judgement;
  } catch (const BadInput& error) {
    return {Verdict::not_comparable, error.what(), found};
  }
}

}  // namespace accelbench::suite
