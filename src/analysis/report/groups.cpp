#include "analysis/report/groups.hpp"

#include "analysis/report/wording.hpp"

namespace accelbench::report {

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

}  // namespace accelbench::report
