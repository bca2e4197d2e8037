#include "cli/compare_inputs.hpp"

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench {

void ComparedSide::add(const std::string& file, const std::string& column, const std::string& pattern) {
  const LogSource source(file);
  if (std::optional<scoring::ScoreFile> found = scoring::read_scores(source)) {
    scores.push_back(std::move(*found));
  } else if (std::optional<serving::Results> results = serving::read_serving(source)) {
    served.push_back(std::move(*results));
  } else {
    runs.push_back(read_run(source, column, pattern));
  }
}

std::optional<ComparedSides> split_by_kind(ComparedSide all) {
  if (all.runs.size() != 2 || all.scores.size() != 2) return std::nullopt;
  ComparedSides sides;
  for (size_t side = 0; side < 2; ++side) {
    sides[side].runs.push_back(std::move(all.runs[side]));
    sides[side].scores.push_back(std::move(all.scores[side]));
  }
  return sides;
}

Comparison compare_sides(const ComparedSides& sides, const CompareSettings& settings) {
  const auto& [reference, candidate] = sides;
  if (!reference.served.empty() || !candidate.served.empty()) {
    const std::string& served = (reference.served.empty() ? candidate : reference).served.front().name;
    for (const ComparedSide& side : sides) {
      if (side.runs.empty() && side.scores.empty()) continue;
      throw BadInput(fmt::format("{} holds serving results and {} {}; serving compares only with serving",
                                 served,
                                 side.runs.empty() ? side.scores.front().name : side.runs.front().log.name,
                                 side.runs.empty() ? "holds scores" : "is a training run"));
    }
    return compare_serving(reference.served, candidate.served, settings.max_slowdown);
  }
  if (reference.scores.empty() != candidate.scores.empty()) {
    throw BadInput(fmt::format("{} holds scores, and the other side has none",
                               (reference.scores.empty() ? candidate : reference).scores.front().name));
  }
  if (reference.runs.empty() != candidate.runs.empty()) {
    throw BadInput(fmt::format("{} is a run, and the other side has none",
                               (reference.runs.empty() ? candidate : reference).runs.front().log.name));
  }
  if (reference.scores.size() > 1 && reference.scores.size() != candidate.scores.size())
    throw BadInput("score files are compared in pairs, in their order, so give each side as many");

  Comparison comparison = reference.runs.empty()
                              ? Comparison{.kind = kScoresKind}
                              : compare_runs(runs_of(reference.runs), runs_of(candidate.runs), settings);
  if (comparison.kind == "throughput" && !reference.scores.empty())
    throw BadInput("scores go with convergence runs; compare the throughput results by themselves");
  for (size_t i = 0; i < candidate.scores.size(); ++i) {
    const scoring::ScoreFile& against = reference.scores[reference.scores.size() > 1 ? i : 0];
    include_scores(compare_scores(against, candidate.scores[i], settings), candidate.scores.size() > 1,
                   comparison);
  }
  return comparison;
}

}  // namespace accelbench
