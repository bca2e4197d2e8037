// Whether runs trained the same thing, as far as their files say.
#include <algorithm>

#include "analysis/compare/checks.hpp"
#include "util/text.hpp"

namespace accelbench {

std::string workload_refusal(const Runs& runs) {
  const auto first = std::ranges::find_if(runs, &RunFile::is_ours);
  for (const RunFile* run : runs) {
    if (!run->is_ours()) continue;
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
  const auto silent = std::ranges::find_if_not(runs, &RunFile::is_ours);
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
