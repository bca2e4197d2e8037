// Which operations make one profiled run slower than another.
#include <algorithm>
#include <cmath>

#include "analysis/compare/methods.hpp"
#include "util/text.hpp"

namespace accelbench {

// Each operation's share of its profiled step, times the measured seconds a token, so that the parts add up
// to the measured gap whatever the batches are.
void explain_gap(const RunFile& reference, const RunFile& candidate, Comparison& comparison) {
  constexpr size_t kMostNamed = 4;
  std::map<std::string, double> by_name;
  for (const auto& [run, sign] : {std::pair(&reference, -1), {&candidate, 1}}) {
    if (!run->result.profile) return;
    const auto& operations = run->result.profile->operations;
    double step_s = 0;
    for (const auto& operation : operations) step_s += operation.seconds;
    if (!(step_s > 0)) return;
    const double slowness = reference.result.throughput->tokens_per_s / run->result.throughput->tokens_per_s;
    for (const auto& operation : operations)
      by_name[operation.name] += sign * operation.seconds / step_s * slowness;
  }
  std::vector<std::pair<std::string, double>> gaps(by_name.begin(), by_name.end());
  std::ranges::stable_sort(gaps, std::greater(), [](const auto& gap) { return std::abs(gap.second); });
  std::vector<std::string> named;
  for (const auto& [name, gap] : gaps) {
    comparison.figures["gap_by_operation"].push_back({{"name", name}, {"share_of_reference_time", gap}});
    if (named.size() < kMostNamed)
      named.push_back(fmt::format("{} {} {}", name, gap < 0 ? "saves" : "adds", percent(std::abs(gap), 1)));
  }
  comparison.checks.push_back(
      {"Operations", Outcome::pass, "of the reference's time, the candidate's " + join(named)});
}

}  // namespace accelbench
