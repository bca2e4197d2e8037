// Which kind each of a report's files is.
#include <sys/stat.h>

#include <set>

#include "analysis/compare/forms.hpp"
#include "analysis/report/privacy.hpp"
#include "util/log.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

/// By device and inode, so that a link cannot make a run its own reference.
std::vector<std::string> distinct_files(const std::vector<std::string>& files) {
  std::set<std::pair<dev_t, ino_t>> seen;
  std::vector<std::string> distinct;
  for (const std::string& path : files) {
    struct stat found{};
    if (stat(path.c_str(), &found) != 0 || seen.emplace(found.st_dev, found.st_ino).second)
      distinct.push_back(path);
  }
  return distinct;
}

bool read_served_into(Inputs& inputs, const LogSource& source, const std::string& name) {
  std::optional<serving::Results> served = serving::read_serving(source);
  if (!served) return false;
  for (std::string& warning : served->warnings) warning = replaced(warning, source.path().string(), name);
  inputs.servings.emplace_back(std::move(*served)).name = name;
  return true;
}

/// MAD's perf.csv may hold serving points too, and its rows are shown even if those lack a fact.
void read_suite(Inputs& inputs, const LogSource& source, const std::string& name, Hosts hosts) {
  inputs.suites.emplace_back(suite::read_csv_table(source.path()), source.path().parent_path(), hosts).name =
      name;
  try {
    read_served_into(inputs, source, name);
  } catch (const BadInput& lack) {
    log_warning(fmt::format("its rows are shown, but not as serving results: {}", lack.what()));
  }
}

/// Errors give the `path`, and the page gives the `name`.
void read_into(Inputs& inputs, const std::string& path, const std::string& name, const std::string& column,
               Hosts hosts) {
  const auto add_run = [&](RunFile run) {
    // A folder stands for the log that was found in it.
    run.log.name.replace(0, run.path.string().size(), name);
    run.path = path;
    for (std::string& note : run.log.notes) note = replaced(note, path, name);
    Run& added = inputs.runs.emplace_back(Run{std::move(run)});
    added.host_key = std::hash<std::string>()(added.result.environment.text("host"));
  };
  const LogSource source(path);
  if (std::optional<scoring::ScoreFile> scores = scoring::read_scores(source)) {
    inputs.scores.emplace_back(std::move(*scores)).name = name;
    return;
  }
  if (is_suite_table(source)) return read_suite(inputs, source, name, hosts);
  if (read_served_into(inputs, source, name)) return;
  if (!source.is_result()) return add_run({.path = source.path(), .log = source.read(column)});
  const Json json = parse_json(source.text(), path);
  const Fields fields(json, path);
  const std::string schema = fields.text("schema").value_or("");
  if (schema.starts_with("accelbench.cost/")) {
    inputs.costs.push_back({cost::read_cost_report(json, path), name});
  } else if (schema.starts_with("accelbench.plan/")) {
    inputs.plans.push_back(read_plan(fields, name));
  } else if (schema == kCompareSchema && fields.text("kind") == "fleet") {
    inputs.fleets.push_back({fleet::read_fleet(fields), name});
  } else if (schema.starts_with("accelbench.compare/") && fields.text("kind") != "throughput" &&
             fields.text("kind") != "serving") {
    const StoredVerdict stored = read_verdict(fields);
    (stored.is_of_scores ? inputs.score_verdicts : inputs.verdicts).push_back({stored, name});
  } else if (schema.starts_with("accelbench.") && !schema.starts_with("accelbench.result/")) {
    inputs.left_out.push_back(name);
    log_warning(fmt::format("left out {}: the page has no section for {}", path, in_quotes(schema)));
  } else {
    add_run(run_from_result(json, path));
  }
}

}  // namespace

void read_files(Inputs& inputs, const std::vector<std::string>& files, const std::string& column,
                Hosts hosts) {
  const std::vector<std::string> paths = distinct_files(files);
  const ShortNames names = short_names(paths);
  for (const std::string& path : paths) read_into(inputs, path, names.at(path), column, hosts);
  if (inputs.runs.empty() && inputs.costs.empty() && inputs.verdicts.empty() && inputs.fleets.empty() &&
      inputs.scores.empty() && inputs.score_verdicts.empty() && inputs.servings.empty() &&
      inputs.plans.empty() && inputs.suites.empty())
    throw BadInput("none of the files is a result, a training log, a cost report or a convergence verdict");
}

}  // namespace accelbench::report
