// Whether the offers learn the same thing, which comes before what they cost.
#include "analysis/compare/stored_verdict.hpp"
#include "analysis/compare/task_scores.hpp"
#include "analysis/cost/config.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

/// Whether `verdict` was the worse, and so has replaced it.
bool keep_worse(Verdict verdict, std::optional<Verdict>& worst) {
  const auto severity = [](Verdict each) {
    return each == Verdict::fail ? 2 : each == Verdict::pass ? 0 : 1;
  };
  if (worst && severity(verdict) <= severity(*worst)) return false;
  worst = verdict;
  return true;
}

/// A file that nothing else can be held against is held against the first, so that the refusal says why.
std::vector<std::pair<size_t, size_t>> score_pairs(const std::vector<scoring::ScoreFile>& files) {
  if (files.size() == 1)
    throw BadInput(files.front().name + " holds one model's scores; give the reference's and a candidate's");
  const std::vector<size_t> references = references_among(files);
  std::vector<std::pair<size_t, size_t>> pairs;
  for (size_t i = 0; i < files.size(); ++i) {
    if (references[i] != i) pairs.emplace_back(references[i], i);
    if (std::ranges::count(references, i) == 1) pairs.emplace_back(0, std::max<size_t>(i, 1));
  }
  return pairs;
}

}  // namespace

ConvergenceGate judge_convergence(const std::vector<std::filesystem::path>& files,
                                  std::vector<std::string>& warnings) {
  ConvergenceGate gate;
  const auto add = [&](const StoredVerdict& stored, const std::string& source) {
    const std::string reason = fmt::format("{}: {}", source, stored.reason);
    if (stored.verdict == Verdict::not_comparable) throw BadInput("not comparable: " + reason);
    if (stored.is_of_scores) keep_worse(stored.verdict, gate.scores);
    const bool bears_on_convergence = !stored.is_of_scores || stored.verdict != Verdict::pass;
    if (bears_on_convergence && keep_worse(stored.verdict, gate.verdict)) gate.reason = reason;
    for (const Platform& platform : stored.platforms) add_platform(gate.platforms, platform);
    for (const std::string& warning : stored.warnings)
      warnings.push_back(fmt::format("{}: {}", source, warning));
  };
  std::vector<RunFile> runs;
  std::vector<scoring::ScoreFile> scores;
  for (const std::filesystem::path& path : files) {
    gate.files.push_back(path.string());
    const LogSource source(path);
    if (std::optional<scoring::ScoreFile> found = scoring::read_scores(source)) {
      scores.push_back(std::move(*found));
      continue;
    }
    if (const std::optional<StoredVerdict> stored = read_verdict_file(source)) {
      add(*stored, path.string());
      continue;
    }
    const RunFile& run = runs.emplace_back(read_run(source, ""));
    if (run.result.kind == recorded::Benchmark::throughput)
      throw BadInput(path.string() + " is a throughput result, and speeds say nothing of convergence");
    if (const std::string model = run.result.workload.text("model.name");
        !model.empty() && std::ranges::count(gate.models, model) == 0)
      gate.models.push_back(model);
    if (runs.size() == 1) continue;
    if (same_file(runs.front().path, path))
      throw BadInput(path.string() + " is its own reference, so that convergence check cannot fail");
    const Comparison found = compare_runs({&runs.front()}, {&run}, {});
    add({found.verdict(), found.summary(), found.platforms, found.warnings},
        fmt::format("{} against {}", path.string(), runs.front().path.string()));
  }
  if (runs.size() == 1) {
    throw BadInput(
        fmt::format("{} is one convergence run; give a reference and a candidate, or the output of `compare`",
                    runs.front().path.string()));
  }
  for (const auto& [reference, candidate] : score_pairs(scores)) {
    const Comparison found = compare_scores(scores[reference], scores[candidate], {});
    add({found.verdict(), found.summary(), {}, found.warnings, /*is_of_scores=*/true},
        fmt::format("{} against {}", scores[candidate].name, scores[reference].name));
  }
  return gate;
}

}  // namespace accelbench::cost
