#include "analysis/report/turning_points.hpp"

#include <cmath>
#include <numbers>
#include <set>

#include "analysis/compare/soundness.hpp"
#include "analysis/report/wording.hpp"

namespace accelbench::report {
namespace {

constexpr double kLeastChange = 0.02;

/// From the steps between neighbours, of which a change of level spoils only one.
RateNoise night_to_night_noise(const std::vector<double>& logs) {
  constexpr double kMedianOfAbsoluteNormal = 0.6745;
  constexpr double kLeastDeviation = 0.003;
  std::vector<double> steps(logs.size() - 1);
  for (size_t i = 0; i < steps.size(); ++i) steps[i] = std::abs(logs[i + 1] - logs[i]);
  std::ranges::sort(steps);
  const double deviation = steps[(steps.size() - 1) / 2] / kMedianOfAbsoluteNormal / std::numbers::sqrt2;
  // A median knows about as much as half as many values do.
  return {std::pow(std::max(deviation, kLeastDeviation), 2), static_cast<double>(steps.size()) / 2};
}

/// Where each level starts, and then the end, in the division with the least squared error plus `penalty` a
/// level.
std::vector<size_t> level_starts(const std::vector<double>& logs, double penalty) {
  std::vector<double> least(logs.size() + 1, INFINITY);
  std::vector<size_t> start_of(logs.size() + 1);
  least[0] = 0;
  for (size_t end = 1; end <= logs.size(); ++end) {
    double sum = 0;
    double squares = 0;
    for (size_t start = end; start-- > 0;) {
      const double value = logs[start] - logs[end - 1];
      sum += value;
      squares += value * value;
      const double cost = least[start] + penalty + squares - sum * sum / static_cast<double>(end - start);
      if (cost < least[end]) std::tie(least[end], start_of[end]) = std::pair(cost, start);
    }
  }
  std::vector<size_t> starts{logs.size()};
  while (starts.front() > 0) starts.insert(starts.begin(), start_of[starts.front()]);
  return starts;
}

/// Why a run is wrong whatever it is compared with, or nothing.
std::string own_failure(const Run& run) {
  if (run.result.failed_audit()) return run.result.audit->text();
  Comparison alone;
  return check_soundness({&run}, alone) ? "" : alone.checks.front().detail;
}

std::set<std::string> of_devices(const Run& run, std::string recorded::DeviceIdentity::* field) {
  std::set<std::string> values;
  for (const recorded::DeviceIdentity& device : run.result.devices) values.insert(device.*field);
  values.erase("");
  return values;
}

}  // namespace

std::vector<TurningPoint> speed_changes(const Runs& history) {
  std::vector<double> logs;
  std::vector<MeasuredRate> rates;
  for (const Run* run : history) {
    logs.push_back(std::log(run->speed()));
    rates.push_back({run->speed(), run->result.throughput->noise()});
  }
  const std::vector<size_t> starts =
      level_starts(logs, std::pow(chance_deviation(night_to_night_noise(logs), rates), 2));
  const auto level = [&](size_t i) {
    return std::exp(mean(std::span(logs).subspan(starts[i], starts[i + 1] - starts[i])));
  };
  std::vector<TurningPoint> points;
  for (size_t i = 1; i + 1 < starts.size(); ++i) {
    const double change = level(i) / level(i - 1) - 1;
    if (std::abs(change) < kLeastChange) continue;
    points.push_back(
        {history[starts[i] - 1], history[starts[i]],
         fmt::format("Speed {} by {}, from {} to {} tokens/s", change < 0 ? "fell" : "rose",
                     share_text(std::abs(change)), human_rate(level(i - 1)), human_rate(level(i)))});
  }
  return points;
}

std::vector<TurningPoint> learning_changes(const Runs& history, const CompareSettings& settings) {
  std::vector<TurningPoint> points;
  for (size_t i = 1; i < history.size(); ++i) {
    const Run* earlier = history[i - 1];
    const Run* later = history[i];
    const std::string was_wrong = own_failure(*earlier);
    const std::string is_wrong = own_failure(*later);
    if (was_wrong.empty() != is_wrong.empty()) {
      points.push_back(
          {earlier, later, is_wrong.empty() ? "The run is sound again" : "Learning changed: " + is_wrong});
    } else if (is_wrong.empty() && later->result.kind == recorded::Benchmark::convergence) {
      const Comparison comparison = compare_runs({earlier}, {later}, settings);
      if (comparison.verdict() != Verdict::fail) continue;
      const bool is_as_first =
          i > 1 && compare_runs({history.front()}, {later}, settings).verdict() == Verdict::pass;
      const std::string where =
          comparison.first_divergence ? "first at " + comparison.divergence_text() : comparison.summary();
      points.push_back(
          {earlier, later,
           is_as_first ? "Learning is as in the first run again" : "Learning changed, " + where});
    }
  }
  return points;
}

std::string coinciding_changes(const TurningPoint& point) {
  const recorded::Result& before = point.earlier->result;
  const recorded::Result& after = point.later->result;
  std::vector<Difference> found = differences(before.environment.json, after.environment.json, "environment");
  std::ranges::move(differences(before.execution.json, after.execution.json, "execution"),
                    std::back_inserter(found));
  std::vector<std::string> parts{changes_text(found)};
  for (const auto& [field, name] : {std::pair(&recorded::DeviceIdentity::uuid, "other GPUs"),
                                    {&recorded::DeviceIdentity::vbios, "another VBIOS"}}) {
    const std::set<std::string> earlier = of_devices(*point.earlier, field);
    const std::set<std::string> later = of_devices(*point.later, field);
    if (!earlier.empty() && !later.empty() && earlier != later) parts.emplace_back(name);
  }
  if (point.earlier->host_key != point.later->host_key && before.environment.text("host").empty())
    parts.emplace_back("another host");
  const std::string text = join_filled(parts, "; ");
  return text.empty() ? "nothing that the files record" : text;
}

}  // namespace accelbench::report
