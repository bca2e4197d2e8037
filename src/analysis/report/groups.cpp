#include "analysis/report/groups.hpp"

#include <ranges>

#include "analysis/report/wording.hpp"

namespace accelbench::report {
namespace {

/// A detail, such as the attention back end, often follows from the accelerator, and then is not worth
/// naming.
bool is_worth_naming(const Runs& runs, Field field) {
  std::map<std::string, std::string> first_seen;
  return std::ranges::any_of(runs, [&](const Run* run) {
    if (!run->is_ours()) return false;
    const Configuration& own = run->configuration;
    const std::string& value = field == Field::model ? own.key(field) : own.text(field);
    const std::string among = field >= Field::device ? own.key(Field::accelerator) : "";
    return first_seen.try_emplace(among, value).first->second != value;
  });
}

/// What tells each run from the others, but for its accelerator.
std::vector<std::string> distinctions(const Runs& runs, FieldList ignored) {
  std::vector<std::string> texts(runs.size());
  if (runs.empty()) return texts;
  for (const Field field : std::views::keys(runs.front()->configuration.fields)) {
    if (field == Field::accelerator || std::ranges::count(ignored, field) > 0) continue;
    if (!is_worth_naming(runs, field)) continue;
    for (size_t i = 0; i < runs.size(); ++i)
      texts[i] = join_filled({texts[i], runs[i]->configuration.text(field)});
  }
  return texts;
}

std::vector<std::string> with_accelerators(const Runs& runs, std::vector<std::string> texts) {
  for (size_t i = 0; i < runs.size(); ++i) {
    const std::string& accelerator = runs[i]->configuration.text(Field::accelerator);
    if (!accelerator.empty())
      texts[i] = texts[i].empty() ? accelerator : fmt::format("{} ({})", accelerator, texts[i]);
  }
  return texts;
}

}  // namespace

std::vector<Runs> alike_but_for(const Runs& runs, FieldList ignored) {
  return group_by(runs, [&](const Run& run) { return run.configuration.key_without(ignored); });
}

std::vector<Runs> by_workload(const Runs& runs) {
  return group_by(runs, [](const Run& run) { return run.configuration.speed_key; });
}

std::vector<Runs> histories(Runs runs, FieldList ignored) {
  std::erase_if(runs, [](const Run* run) { return !run->started_s; });
  std::vector<Runs> found = alike_but_for(runs, ignored);
  for (Runs& history : found) std::ranges::stable_sort(history, {}, &Run::started_s);
  std::erase_if(found, [](const Runs& history) {
    return group_by(history, [](const Run& run) { return std::to_string(*run.started_s); }).size() < 3;
  });
  return found;
}

std::vector<Difference> environment_changes(const Run& earlier, const Run& later) {
  std::vector<Difference> found =
      differences(earlier.result.environment.json, later.result.environment.json, "");
  std::erase_if(found, [](const Difference& in) { return in.field == "host" || in.field == "commit"; });
  return found;
}

Runs repeats_of(const Run& run, Runs runs) {
  constexpr size_t kMostRepeats = 20;
  const std::string key = run.configuration.key_without({});
  std::erase_if(runs, [&](const Run* other) {
    return other == &run || other->configuration.key_without({}) != key ||
           !environment_changes(run, *other).empty();
  });
  std::ranges::stable_sort(runs, std::greater(), &Run::started_s);
  runs.resize(std::min(runs.size(), kMostRepeats - 1));
  runs.push_back(&run);
  return runs;
}

const Run* newest(const Runs& runs) {
  return *std::max_element(runs.rbegin(), runs.rend(),
                           [](const Run* a, const Run* b) { return a->started_s < b->started_s; });
}

Runs newest_of_each_configuration(const Runs& runs) {
  Runs latest;
  for (const Runs& repeats : alike_but_for(runs, {})) latest.push_back(newest(repeats));
  return latest;
}

std::vector<std::string> configuration_names(const Runs& runs, FieldList ignored) {
  return with_accelerators(runs, distinctions(runs, ignored));
}

std::vector<std::string> unique_names(const Runs& runs) {
  std::vector<std::string> texts = distinctions(runs, {});
  const std::vector<std::string> names = with_accelerators(runs, texts);
  std::map<std::string, int> name_uses;
  for (const std::string& name : names) ++name_uses[name];
  for (size_t i = 0; i < runs.size(); ++i) {
    if (names[i].empty() || name_uses[names[i]] > 1) texts[i] = join_filled({texts[i], runs[i]->log.name});
  }
  return with_accelerators(runs, texts);
}

}  // namespace accelbench::report
