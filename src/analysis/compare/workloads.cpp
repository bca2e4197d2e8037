// Whether runs trained the same thing, as far as their files say.
#include <algorithm>

#include "analysis/compare/checks.hpp"
#include "analysis/compare/recordings.hpp"
#include "util/text.hpp"

namespace accelbench {

std::string workload_refusal(const Runs& runs) {
  for (const RunFile* run : runs) {
    if (!run->is_ours()) continue;
    // A recording knows its weights and data by other digests than a benchmark does.
    const auto first = std::ranges::find_if(runs, [&](const RunFile* other) {
      return other->is_ours() && other->result.is_recording() == run->result.is_recording();
    });
    if (run->result.is_recording()) {
      const std::string refusal = recordings_refusal(**first, *run, runs.size() > 2);
      if (refusal.empty()) continue;
      return runs.size() > 2 ? fmt::format("in {} and {}, {}", (*first)->log.name, run->log.name, refusal)
                             : refusal;
    }
    std::vector<Difference> found =
        differences((*first)->result, run->result, recorded::Purpose::learning, "workload");
    if (runs.size() > 2)
      std::erase_if(found, [](const Difference& one) { return one.field == "workload.seed"; });
    if (found.empty()) continue;
    return fmt::format("the workloads{} differ in {}",
                       runs.size() > 2 ? fmt::format(" of {} and {}", (*first)->log.name, run->log.name) : "",
                       describe(found));
  }
  return "";
}

void warn_of_recipes(const Runs& runs, Comparison& comparison) {
  if (const std::string cause = device_randomness(runs); !cause.empty())
    comparison.warn(cause + ", so the fingerprint and the first step are skipped, and the curves are judged");
  const auto is_recording = [](const RunFile* run) { return run->result.is_recording(); };
  if (std::ranges::all_of(runs, is_recording)) return comparison.add(check_weights_and_data(runs));
  const auto silent =
      std::ranges::find_if(runs, [&](const RunFile* run) { return !run->is_ours() || is_recording(run); });
  if (silent == runs.end()) return;
  comparison.warn(
      fmt::format("could not verify that the model, weights, data, seed and optimiser are the same: {} ({}) "
                  "does not record them all",
                  (*silent)->log.name, (*silent)->log.format));
  for (const RunFile* run : runs) {
    for (const auto& [key, value] : runs.front()->log.recipe) {
      const auto other = run->log.recipe.find(key);
      if (other != run->log.recipe.end() && other->second != value)
        comparison.warn(fmt::format("the recipes differ in {} ({} against {})", key, value, other->second));
    }
  }
}

}  // namespace accelbench
