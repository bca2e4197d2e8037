#include "analysis/compare/comparability.hpp"

#include <algorithm>

#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// A log's name is its file's, followed by the column if one was chosen.
std::string column_of(const RunFile& run) {
  return run.log.name.substr(std::min(run.path.string().size(), run.log.name.size()));
}

}  // namespace

std::string repeated_file_refusal(const Runs& runs) {
  for (size_t i = 0; i < runs.size(); ++i) {
    for (size_t earlier = 0; earlier < i; ++earlier) {
      if (same_file(runs[earlier]->path, runs[i]->path) && column_of(*runs[earlier]) == column_of(*runs[i]))
        return runs[i]->log.name + " is given twice, and a run cannot be a check on itself";
    }
  }
  return "";
}

std::string kind_refusal(const Runs& runs) {
  for (const RunFile* run : runs) {
    if (run->result.kind != runs.front()->result.kind)
      return fmt::format("kind differs: {} is {} and {} is {}", runs.front()->log.name,
                         name_of(runs.front()->result.kind), run->log.name, name_of(run->result.kind));
  }
  return "";
}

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
