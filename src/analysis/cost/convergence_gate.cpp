// Whether the offers learn the same thing, which comes before what they cost.
#include "analysis/compare/stored_verdict.hpp"
#include "analysis/cost/config.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench::cost {

ConvergenceGate judge_convergence(const std::vector<std::filesystem::path>& files,
                                  std::vector<std::string>& warnings) {
  ConvergenceGate gate;
  const auto add = [&](const StoredVerdict& stored, const std::string& source) {
    const std::string reason = fmt::format("{}: {}", source, stored.reason);
    if (stored.verdict == Verdict::not_comparable) throw BadInput("not comparable: " + reason);
    const auto severity = [](Verdict verdict) {
      return verdict == Verdict::fail ? 2 : verdict == Verdict::pass ? 0 : 1;
    };
    if (!gate.verdict || severity(stored.verdict) > severity(*gate.verdict)) {
      gate.verdict = stored.verdict;
      gate.reason = reason;
    }
    for (const Platform& platform : stored.platforms) add_platform(gate.platforms, platform);
    for (const std::string& warning : stored.warnings)
      warnings.push_back(fmt::format("{}: {}", source, warning));
  };
  std::vector<RunFile> runs;
  for (const std::filesystem::path& path : files) {
    gate.files.push_back(path.string());
    if (const std::optional<StoredVerdict> stored = read_verdict_file(path)) {
      add(*stored, path.string());
      continue;
    }
    const RunFile& run = runs.emplace_back(read_run_file(path, ""));
    if (run.result.kind == recorded::Benchmark::throughput)
      throw BadInput(path.string() + " is a throughput result, and speeds say nothing of convergence");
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
  return gate;
}

}  // namespace accelbench::cost
