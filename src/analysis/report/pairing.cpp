#include "analysis/report/pairing.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <span>

#include "accelbench/error.hpp"
#include "analysis/report/groups.hpp"
#include "job/hardware_table.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

/// A file's path as words, less its extension.
struct Naming {
  std::vector<std::string> words;
  std::vector<std::string> job_words;  ///< those that name no accelerator
  std::string machine;                 ///< the accelerator that the file or its path names
};

bool names_an_accelerator(const std::string& word) {
  static const HardwareTable kHardware;
  if (word == "nvidia" || word == "cuda" || word == "amd" || word == "rocm") return true;
  try {
    return !kHardware.named(word).name.empty();
  } catch (const BadInput&) {
    return false;
  }
}

Naming naming_of(const Run& run) {
  const std::string own = lowercase(run.file.accelerator);
  std::string path = lowercase(run.file.path.lexically_normal().replace_extension().string());
  std::ranges::replace_if(path, [](char c) { return contains("/-_.", std::string_view(&c, 1)); }, ' ');
  Naming naming{.machine = own};
  std::istringstream words(path);
  for (std::string word; words >> word;) {
    naming.words.push_back(word);
    if (word != own && !names_an_accelerator(word)) {
      naming.job_words.push_back(word);
    } else if (own.empty()) {
      naming.machine += word;
    }
  }
  return naming;
}

using Namings = std::map<const Run*, Naming>;

/// Whether each group could be one job on several machines.
bool are_jobs(const std::vector<Runs>& groups, const Namings& namings) {
  const auto machine_of = [&](const Run* run) { return namings.at(run).machine; };
  const auto place_of = [&](const Run* run) {
    return std::pair(machine_of(run), run->file.path.parent_path().lexically_normal());
  };
  const Run* first = groups.front().front();
  if (groups.size() == 1 || groups.front().size() == 1) return false;
  const bool has_machines = std::ranges::any_of(
      namings, [&](const auto& each) { return each.second.machine != machine_of(first); });
  size_t paired = 0;
  bool are_others_references = place_of(groups.front()[1]) != place_of(first);
  for (const Runs& group : groups) {
    if (group.size() == 1) {
      are_others_references = are_others_references && place_of(group.front()) == place_of(first);
      continue;
    }
    if (has_machines && std::ranges::count(group, machine_of(group.front()), machine_of) == std::ssize(group))
      return false;
    ++paired;
  }
  // One shared name may be chance, and must not excuse a candidate from being judged.
  return paired > 1 || are_others_references;
}

std::vector<Runs> by_name(const Runs& learners) {
  Namings namings;
  for (const Run* run : learners) namings[run] = naming_of(*run);
  const std::vector<std::string>& first = namings.at(learners.front()).words;
  std::ptrdiff_t shared = std::ssize(first);
  for (const auto& [run, naming] : namings)
    shared = std::min(shared, std::ranges::mismatch(first, naming.words).in1 - first.begin());
  // What is left of a name without its machine, which may be an accelerator, the first word that differs, the
  // folder or the base name.
  const std::array<std::function<std::string(const Run&)>, 4> keys{
      [&](const Run& run) { return join(namings.at(&run).job_words); },
      [&](const Run& run) {
        const std::vector<std::string>& words = namings.at(&run).words;
        return join({words.begin() + std::min(shared + 1, std::ssize(words)), words.end()});
      },
      [](const Run& run) { return run.file.path.stem().string(); },
      [&](const Run& run) {
        return namings.at(&run).machine.empty() ? "" : run.file.path.parent_path().string();
      }};
  for (const auto& key : keys) {
    if (std::vector<Runs> groups = group_by(learners, key); are_jobs(groups, namings)) return groups;
  }
  return {learners};
}

std::string digest_of(const Run& run) {
  return run.file.origin == Origin::ours ? run.file.workload.at("digest").get<std::string>() : "";
}

}  // namespace

std::vector<std::pair<const Run*, const Run*>> pair_runs(const Runs& learners) {
  std::vector<std::pair<const Run*, const Run*>> pairs;
  std::set<const Run*> paired;
  for (const Runs& group : group_by(learners, digest_of)) {
    if (group.size() == 1 || group.front()->file.origin != Origin::ours) continue;
    paired.insert(group.begin(), group.end());
    for (size_t i = 1; i < group.size(); ++i) pairs.emplace_back(group.front(), group[i]);
  }
  if (paired.size() == learners.size()) return pairs;
  for (const Runs& group : by_name(learners)) {
    const Run* reference = group.front();
    std::set<std::string> workloads;
    for (const Run* run : std::span(group).subspan(1)) {
      const bool are_ours = run->file.origin == Origin::ours && reference->file.origin == Origin::ours;
      // Two results that have no other partner are compared, so that the page says how their workloads
      // differ.
      if (are_ours && (paired.contains(run) || paired.contains(reference))) continue;
      if (paired.contains(run) && !workloads.insert(digest_of(*run)).second) continue;
      pairs.emplace_back(reference, run);
    }
  }
  return pairs;
}

}  // namespace accelbench::report
