#include <re2/re2.h>

#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/suite/baseline.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace fs = std::filesystem;
namespace {

struct StoredResult {
  fs::path path;
  recorded::Metric headline;

  /// A row has its figure in full, so that tells its result from any other.
  bool gave(const Row& row) const {
    constexpr double kSpreadsheetRounding = 1e-9;
    const double figure = number_in(row).value();
    return headline.name == cell(row, "metric") &&
           std::abs(headline.value - figure) <= kSpreadsheetRounding * std::abs(figure);
  }
};

/// A later run moves a result to NAME.bakN, so those are there too, the oldest first.
std::vector<StoredResult> stored_results(const fs::path& folder, const Case& run, const fs::path& own) {
  const RE2 result_name(RE2::QuoteMeta(plain_stem(run.name)) + R"(.*_results\.json(?:\.bak(.*))?)");
  std::set<std::pair<int64_t, fs::path>> by_age;
  std::error_code absent;
  for (const auto& file : fs::directory_iterator(folder, absent)) {
    std::string backup;
    if (RE2::FullMatch(file.path().filename().string(), result_name, &backup) && file.is_regular_file(absent))
      by_age.emplace(parse_integer(backup).value_or(INT64_MAX), file.path());
  }
  std::vector<StoredResult> stored;
  for (const auto& [age, file] : by_age) {
    try {
      if (!same_file(file, own)) stored.push_back({file, recorded::read_result(file).metrics().front()});
    } catch (const std::exception&) {
      continue;  // a damaged file is not one that is sought
    }
  }
  return stored;
}

/// Speeds are pooled. Curves are not, since one odd run would widen the margins: the newest and the oldest
/// judge.
Comparison gate(const Runs& references, const RunFile& candidate, double max_regression) {
  if (candidate.result.kind == recorded::Benchmark::throughput)
    return compare_runs(references, {&candidate}, {.max_slowdown = max_regression});
  // A limit that was widened for a noisy machine's speed must not let wrong learning through.
  constexpr double kLeastThreshold = 1e-12;
  const CompareSettings settings{
      .threshold = std::clamp(max_regression, kLeastThreshold, CompareSettings().threshold)};
  Comparison learning = compare_runs({references.front()}, {&candidate}, settings);
  if (references.size() > 1 && learning.verdict() == Verdict::pass)
    learning = compare_runs({references.back()}, {&candidate}, settings);
  if (!candidate.is_timed() || !learning.refusal.empty() || learning.verdict() == Verdict::fail)
    return learning;
  Comparison speed = compare_speeds(references, {&candidate}, max_regression);
  return learning.verdict() == Verdict::pass || speed.verdict() == Verdict::fail ? speed : learning;
}

/// Whether two of a baseline's results can stand together against a candidate.
bool are_alike(const recorded::Result& a, const recorded::Result& b) {
  return (!is_timed(a) || differences(a, b, recorded::Purpose::repeat).empty()) &&
         (a.kind == recorded::Benchmark::throughput ||
          differences(a, b, recorded::Purpose::learning).empty());
}

}  // namespace

std::string metric_words(const std::string& metric) {
  static const RE2 kSeparator("[^a-z0-9]+", RE2::Latin1);
  std::string words = replaced(lowercase(metric), "/", " per ");
  RE2::GlobalReplace(&words, kSeparator, " ");
  return std::string(trimmed(words));
}

Better better_way(const std::string& metric) {
  static const std::string kTime = R"(\b(ns|us|ms|s|secs?|seconds?|min|minutes?|hours?)\b)";
  static const RE2 kRate(R"(\bper )" + kTime);
  static const RE2 kGain(R"(\b(throughput|[tg]?flops|mfu|tps|qps|fps|bandwidth|accuracy)\b)");
  static const RE2 kCost(R"(\b(latency|time|duration|ttft|tpot|itl|e2el|memory|errors|failures)\b|)" + kTime);
  std::string words = metric_words(metric);
  // A rate's unit of time is taken out, so that it does not count as a cost.
  const bool is_gain = RE2::GlobalReplace(&words, kRate, "") > 0 || RE2::PartialMatch(words, kGain);
  if (is_gain == RE2::PartialMatch(words, kCost)) return Better::neither;
  return is_gain ? Better::higher : Better::lower;
}

double median_figure(const History& history) {
  std::vector<double> figures(history.size());
  std::ranges::transform(history, figures.begin(), [](const Row* row) { return number_in(*row).value(); });
  return median(figures);
}

double relative_change(double before, const Row& row) {
  const double now = number_in(row).value_or(NAN);
  return now == before ? 0 : (now - before) / std::abs(before);
}

Judgement Baseline::judge_figure(const Case& run, const History& history, const Row& row) const {
  const std::string& metric = cell(row, "metric");
  const Better way = run.better.contains(metric) ? run.better.at(metric) : better_way(metric);
  const double change = relative_change(median_figure(history), row);
  const bool has_improved = way == (change > 0 ? Better::higher : Better::lower);
  // The allowance keeps a change of exactly the limit from failing by rounding.
  if (has_improved || std::abs(change) <= max_regression_ + 1e-12) return {Verdict::pass};
  return {Verdict::fail,
          fmt::format("the baseline is {}{}, and the limit is {:.4g}%{}", human_rate(median_figure(history)),
                      history.size() > 1 ? fmt::format(", the median of {} runs", history.size()) : "",
                      100 * max_regression_, way == Better::neither ? " either way" : "")};
}

std::vector<RunFile> Baseline::find_results(const Case& run, const History& history,
                                            const fs::path& own) const {
  const std::vector<StoredResult> stored = stored_results(folder_, run, own);
  std::vector<RunFile> results;
  for (const Row* earlier : history) {
    // Reruns on one device give the very same figure, and then the nth such row came from the nth such file.
    auto repeats = std::count_if(table_.rows.data(), earlier, [&](const Row& other) {
      return cell(other, "model") == cell(*earlier, "model") &&
             cell(other, "performance") == cell(*earlier, "performance");
    });
    const StoredResult* found = nullptr;
    for (const StoredResult& result : stored) {
      if (!result.gave(*earlier)) continue;
      found = &result;
      if (repeats-- == 0) break;
    }
    if (found == nullptr || std::ranges::count(results, found->path, &RunFile::path) > 0) continue;
    RunFile file = read_run_file(found->path, "");
    if (results.empty() || are_alike(results.front().result, file.result)) results.push_back(std::move(file));
  }
  return results;
}

Judgement Baseline::judge_result(const Case& run, const History& history, const fs::path& result) const {
  const std::vector<RunFile> references = find_results(run, history, result);
  if (references.empty()) {
    return {Verdict::inconclusive,
            fmt::format("{} alone cannot decide, and {} holds no result of a healthy run with the "
                        "baseline's figure; keep {} beside the baseline, or make a new one",
                        cell(*history.front(), "metric"), in_quotes(folder_.string()),
                        result.filename().string())};
  }
  try {
    const Comparison comparison = gate(runs_of(references), read_run_file(result, ""), max_regression_);
    Judgement judgement{comparison.verdict(), comparison.summary(), references.front().path};
    judgement.is_past_limit = comparison.speed_ratio && comparison.speed_ratio->value < 1 - max_regression_;
    judgement.has_learned_otherwise = judgement.verdict == Verdict::fail && comparison.kind != "throughput";
    // Its remedies name options of `compare`, and `run` has a --baseline too.
    if (judgement.verdict == Verdict::inconclusive) judgement.note.insert(0, "`compare` says: ");
    if (judgement.verdict == Verdict::fail && comparison.first_divergence)
      judgement.note += "; first divergence: " + comparison.divergence_text();
    return judgement;
  } catch (const BadInput& error) {
    return {Verdict::not_comparable, error.what(), references.front().path};
  }
}

}  // namespace accelbench::suite
