#include "analysis/cost/convergence_gate.hpp"

#include <algorithm>

#include "accelbench/error.hpp"
#include "analysis/compare/forms.hpp"
#include "analysis/cost/config_object.hpp"
#include "core/fields.hpp"
#include "core/input_file.hpp"
#include "core/limits.hpp"
#include "core/output_file.hpp"
#include "core/text.hpp"

namespace accelbench::cost {
namespace {

std::optional<Json> read_comparison(const std::filesystem::path& path) {
  InputFile file(path, limits::kLogBytes);
  const std::string_view text = file.decode_text().bytes();
  if (!contains(text, concat('"', kCompareSchema, '"'))) return std::nullopt;
  return parse_json(text, path.string());
}

int severity(std::optional<Verdict> verdict) {
  return verdict == Verdict::fail           ? 3
         : verdict == Verdict::inconclusive ? 2
         : verdict == Verdict::pass         ? 1
                                            : 0;
}

/// Without `platforms`, only the runs' labels, "FILE (ACCELERATOR)", tell where they ran.
std::vector<Platform> compared_platforms(const Fields& comparison) {
  std::vector<Platform> platforms = read_platforms(comparison, "platforms");
  if (!platforms.empty()) return platforms;
  for (const char* side : {"reference", "candidate"}) {
    for (const std::string& label : comparison.texts(side)) {
      const size_t open = label.rfind(" (");
      if (open != std::string::npos && label.ends_with(')'))
        platforms.push_back({lowercase(label.substr(open + 2, label.size() - open - 3))});
    }
  }
  return platforms;
}

void add_comparison(const Json& comparison, const std::string& source, ConvergenceGate& gate) {
  const Fields fields(comparison, source);
  if (fields.text("kind") == "throughput") fields.refuse("kind", "speeds say nothing of convergence");
  const std::string reason = concat(source, ": ", fields.required("reason", fields.text("reason")));
  const std::optional<Verdict> verdict = value_named<Verdict>(fields.text("verdict").value_or(""));
  if (!verdict) fields.refuse("verdict", "it must be one of " + join(names_of<Verdict>()));
  if (verdict == Verdict::not_comparable) throw BadInput("not comparable: " + reason);

  if (severity(verdict) > severity(gate.verdict)) {
    gate.verdict = verdict;
    gate.reason = reason;
  }
  for (const Platform& platform : compared_platforms(fields)) add_platform(gate.platforms, platform);
  for (const std::string& warning : fields.texts("warnings"))
    gate.warnings.push_back(concat(source, ": ", warning));
  const auto is_warning = [](const Fields& check) { return check.text("outcome") == "warning"; };
  if (verdict == Verdict::pass && std::ranges::any_of(fields.objects("checks"), is_warning))
    gate.warnings.push_back(reason);
}

}  // namespace

ConvergenceGate judge_convergence(const std::vector<std::filesystem::path>& files) {
  ConvergenceGate gate;
  std::vector<RunFile> runs;
  for (const std::filesystem::path& path : files) {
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
    add_comparison(comparison_json(compare_convergence(runs.front(), run, {.strict = true})),
                   concat(path.string(), " against ", runs.front().path.string()), gate);
  }
  if (runs.size() == 1) {
    throw BadInput(concat(runs.front().path.string(),
                          " is one convergence run; give a reference and a candidate, ",
                          "or the output of `compare`"));
  }
  return gate;
}

}  // namespace accelbench::cost
