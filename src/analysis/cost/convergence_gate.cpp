#include "analysis/cost/convergence_gate.hpp"

#include "accelbench/error.hpp"
#include "analysis/compare/forms.hpp"
#include "analysis/compare/stored_verdict.hpp"
#include "util/fields.hpp"
#include "util/input_file.hpp"
#include "util/limits.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

std::optional<Json> read_comparison(const std::filesystem::path& path) {
  InputFile file(path, limits::kLogBytes);
  const std::string_view text = file.decode_text().bytes();
  if (!contains(text, fmt::format("{}{}{}", '"', kCompareSchema, '"'))) return std::nullopt;
  return parse_json(text, path.string());
}

int severity(std::optional<Verdict> verdict) {
  return verdict == Verdict::fail           ? 3
         : verdict == Verdict::inconclusive ? 2
         : verdict == Verdict::pass         ? 1
                                            : 0;
}

void add_comparison(const Json& comparison, const std::string& source, ConvergenceGate& gate) {
  const StoredVerdict stored = read_verdict(Fields(comparison, source));
  const std::string reason = fmt::format("{}: {}", source, stored.reason);
  if (stored.verdict == Verdict::not_comparable) throw BadInput("not comparable: " + reason);
  if (severity(stored.verdict) > severity(gate.verdict)) {
    gate.verdict = stored.verdict;
    gate.reason = reason;
  }
  for (const Platform& platform : stored.platforms) add_platform(gate.platforms, platform);
  for (const std::string& warning : stored.warnings)
    gate.warnings.push_back(fmt::format("{}: {}", source, warning));
}

}  // namespace

ConvergenceGate judge_convergence(const std::vector<std::filesystem::path>& files) {
  ConvergenceGate gate;
  std::vector<RunFile> runs;
  for (const std::filesystem::path& path : files) {
    gate.files.push_back(path.string());
    if (const std::optional<Json> comparison = read_comparison(path)) {
      add_comparison(*comparison, path.string(), gate);
      continue;
    }
    const RunFile& run = runs.emplace_back(read_run_file(path, ""));
    if (run.kind == "throughput")
      throw BadInput(path.string() + " is a throughput result, and speeds say nothing of convergence");
    if (runs.size() == 1) continue;
    if (same_file(runs.front().path, path))
      throw BadInput(path.string() + " is its own reference, so that convergence check cannot fail");
    add_comparison(comparison_json(compare_convergence(runs.front(), run, {})),
                   fmt::format("{} against {}", path.string(), runs.front().path.string()), gate);
  }
  if (runs.size() == 1) {
    throw BadInput(
        fmt::format("{} is one convergence run; give a reference and a candidate, or the output of `compare`",
                    runs.front().path.string()));
  }
  return gate;
}

}  // namespace accelbench::cost
