// Where the figures came from: the machines and the files.
#include "analysis/report/plain_words.hpp"
#include "analysis/report/sections.hpp"

namespace accelbench::report {
namespace {

constexpr size_t kMostEnvironments = 5;

/// Every value that is not null, with dots between the keys.
void flatten(const Json& object, const std::string& prefix, Json& flat) {
  for (const auto& [key, value] : object.items()) {
    if (value.is_object()) {
      flatten(value, fmt::format("{}{}.", prefix, key), flat);
    } else if (!value.is_null()) {
      flat[prefix + key] =
          key.ends_with("_bytes") && value.is_number() ? Json(human_bytes(value.get<double>())) : value;
    }
  }
}

Json flat_environment(const Run& run) {
  Json flat = Json::object();
  flatten(run.result.environment.json, "", flat);
  return flat;
}

}  // namespace

void fill_environments(Section& section, const Inputs& inputs) {
  Runs runs = inputs.current_and_convergence_runs();
  std::erase_if(runs, [](const Run* run) { return run->result.environment.json.empty(); });
  const std::vector<Runs> groups =
      group_by(runs, [](const Run& run) { return nlohmann::json(flat_environment(run)).dump(); });

  std::vector<Json> environments;
  Json fields = Json::object();
  Grid differing{.columns = {Column{"Field"}}};
  for (const Runs& group : groups) {
    fields.update(environments.emplace_back(flat_environment(*group.front())));
    if (environments.size() > kMostEnvironments) continue;
    const Run* first = group.front();
    const bool has_namesake =
        std::ranges::count(groups, first->name, [](const Runs& each) { return each.front()->name; }) > 1;
    differing.columns.push_back(
        text_column((has_namesake ? first->log.name : first->name) +
                    (group.size() > 1 ? fmt::format(" and {} more", group.size() - 1) : "")));
  }
  Grid shared = text_grid({"Field", "Value"});
  for (const auto& item : fields.items()) {
    const auto value_in = [&](const Json& environment) { return environment.value(item.key(), Json()); };
    const std::string field = item.key() == "accelbench" ? item.key() : capitalised(plain_key(item.key()));
    if (std::ranges::count(environments, item.value(), value_in) == std::ssize(environments)) {
      shared.rows.push_back({{field}, {plain_text(item.value())}});
      continue;
    }
    auto& row = differing.rows.emplace_back(std::vector<Cell>{{field}});
    for (size_t i = 0; i + 1 < differing.columns.size(); ++i)
      row.push_back({plain_text(value_in(environments[i]), "none")});
  }

  if (!runs.empty() && inputs.current.size() < inputs.timed.size())
    section.remark("Of the throughput runs, only the newest of each configuration counts here.");
  section.table(differing, "What differs");
  if (groups.size() > kMostEnvironments)
    section.remark(fmt::format("These are the first {} of {}.", kMostEnvironments,
                               counted(groups.size(), "environment")));
  section.table(shared, runs.size() > 1 ? "What the runs share" : "");
}

void fill_warnings(Section& section, const Inputs& inputs) {
  for (const Run& run : inputs.runs) {
    for (const std::string& warning : run.result.warnings) {
      if (!run.result.failed_audit() || warning != run.result.audit->text())
        section.warning(warning, run.name);
    }
  }
}

Grid files_grid(const Inputs& inputs) {
  Grid grid = text_grid({"File", "Kind", "Configuration", "Started, UTC", "Notes"});
  for (const Run& run : inputs.runs) {
    const recorded::Result& result = run.result;
    const std::string status = result.status == recorded::Status::complete ? "" : name_of(result.status);
    grid.rows.push_back({{run.log.name, result.label},
                         {!run.is_ours()                    ? run.log.format
                          : engine_of(result) == "recorded" ? "recording"
                                                            : name_of(result.kind)},
                         {run.configuration.whole_text()},
                         {time_text(run.started_s)},
                         {status}});
  }
  for (const CostFile& file : inputs.costs) grid.rows.push_back({{file.name}, {"cost"}});
  for (const VerdictFile& file : inputs.verdicts) grid.rows.push_back({{file.name}, {"comparison"}});
  for (const VerdictFile& file : inputs.score_verdicts) grid.rows.push_back({{file.name}, {"comparison"}});
  for (const scoring::ScoreFile& file : inputs.scores)
    grid.rows.push_back({{file.name, file.label}, {file.tool}, {file.model}});
  for (const serving::Results& file : inputs.servings)
    grid.rows.push_back({{file.name, file.label},
                         {"serving"},
                         {join_filled({accelerator_text(file.accelerator), file.tool})}});
  for (const PlanFile& file : inputs.plans) grid.rows.push_back({{file.name}, {"plan"}, {file.job}});
  for (const SuiteFile& file : inputs.suites) {
    if (std::ranges::count(inputs.servings, file.name, &serving::Results::name) == 0)
      grid.rows.push_back({{file.name}, {"suite"}});
  }
  for (const FleetFile& file : inputs.fleets) {
    if (!file.name.empty()) grid.rows.push_back({{file.name}, {"fleet"}});
  }
  for (const std::string& name : inputs.left_out) {
    grid.rows.push_back({{name}, {"other"}});
    grid.set("Notes", {"left out: the page has no section for it"});
  }
  return grid;
}

void fill_files(Section& section, const Inputs& inputs) { section.table(files_grid(inputs)); }

}  // namespace accelbench::report
