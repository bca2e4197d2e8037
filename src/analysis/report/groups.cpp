#include "analysis/report/groups.hpp"

#include <algorithm>

#include "util/text.hpp"

namespace accelbench::report {
namespace {

/// A detail, such as the attention back end, often follows from the accelerator, and then is not worth a
/// word.
bool is_worth_naming(const Runs& runs, Facet facet) {
  std::map<std::string, std::string> first_seen;
  return std::ranges::any_of(runs, [&](const Run* run) {
    if (run->file.origin != Origin::ours) return false;
    const std::string& text = facet == Facet::model ? run->setup.key(facet) : run->setup.text(facet);
    const std::string among = facet >= Facet::device ? run->setup.text(Facet::accelerator) : "";
    return first_seen.try_emplace(among, text).first->second != text;
  });
}

using Words = std::vector<std::string>;

/// What tells each run from the others, but for its accelerator.
std::vector<Words> distinctions(const Runs& runs, std::initializer_list<Facet> ignored) {
  std::vector<Words> words(runs.size());
  for (auto index = static_cast<size_t>(Facet::model); index < kFacets; ++index) {
    const auto facet = static_cast<Facet>(index);
    if (std::ranges::count(ignored, facet) > 0 || !is_worth_naming(runs, facet)) continue;
    for (size_t i = 0; i < runs.size(); ++i) {
      if (const std::string& text = runs[i]->setup.text(facet); !text.empty()) words[i].push_back(text);
    }
  }
  return words;
}

std::vector<std::string> names_from(const Runs& runs, const std::vector<Words>& words) {
  std::vector<std::string> names(runs.size());
  for (size_t i = 0; i < runs.size(); ++i) {
    const std::string& accelerator = runs[i]->setup.text(Facet::accelerator);
    const std::string rest = join(words[i]);
    names[i] =
        accelerator.empty() || rest.empty() ? accelerator + rest : fmt::format("{} ({})", accelerator, rest);
  }
  return names;
}

}  // namespace

std::vector<Runs> alike_but_for(const Runs& runs, std::initializer_list<Facet> ignored) {
  return group_by(runs, [&](const Run& run) { return run.setup.key_without(ignored); });
}

std::vector<Runs> by_workload(const Runs& runs) {
  return group_by(runs, [](const Run& run) { return run.setup.workload_key(); });
}

std::vector<Runs> histories(Runs runs) {
  std::erase_if(runs, [](const Run* run) { return !run->started_s; });
  std::vector<Runs> found = alike_but_for(runs, {});
  for (Runs& history : found) std::ranges::stable_sort(history, {}, &Run::started_s);
  std::erase_if(found, [](const Runs& history) {
    return group_by(history, [](const Run& run) { return std::to_string(*run.started_s); }).size() < 3;
  });
  return found;
}

std::vector<Difference> environment_changes(const Run& before, const Run& after) {
  std::vector<Difference> found = differences(before.file.environment, after.file.environment, "");
  std::erase_if(found, [](const Difference& in) { return in.field == "host" || in.field == "commit"; });
  return found;
}

Runs repeats_of(const Run& run, Runs runs) {
  constexpr size_t kMostRepeats = 20;
  const std::string key = run.setup.key_without({});
  std::erase_if(runs, [&](const Run* other) {
    return other == &run || other->setup.key_without({}) != key || !environment_changes(run, *other).empty();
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

std::vector<std::string> setup_names(const Runs& runs, std::initializer_list<Facet> ignored) {
  return names_from(runs, distinctions(runs, ignored));
}

std::vector<std::string> unique_names(const Runs& runs) {
  std::vector<Words> words = distinctions(runs, {});
  const std::vector<std::string> names = names_from(runs, words);
  std::map<std::string, int> name_uses;
  for (const std::string& name : names) ++name_uses[name];
  for (size_t i = 0; i < runs.size(); ++i) {
    if (names[i].empty() || name_uses[names[i]] > 1) words[i].push_back(runs[i]->file.log.name);
  }
  return names_from(runs, words);
}

}  // namespace accelbench::report
