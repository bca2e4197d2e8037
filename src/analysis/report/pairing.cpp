// Which run is the reference of which.
#include <set>
#include <span>
#include <sstream>

#include "analysis/report/groups.hpp"
#include "analysis/report/wording.hpp"
#include "job/hardware_table.hpp"

namespace accelbench::report {
namespace {

/// A file's path as words, less its extension.
struct PathWords {
  std::vector<std::string> all;
  std::vector<std::string> job;  ///< those that name no accelerator
  std::string machine;           ///< the accelerator that the file or its path names
};

using Paths = std::map<const Run*, PathWords>;
/// The runs of each job, with its reference first.
using Jobs = std::vector<Runs>;

bool names_an_accelerator(const std::string& word) {
  static const HardwareTable kHardware;
  if (word == "nvidia" || word == "cuda" || word == "amd" || word == "rocm") return true;
  try {
    return !kHardware.named(word).name.empty();
  } catch (const BadInput&) {
    return false;
  }
}

PathWords words_of(const Run& run) {
  const std::string own = lowercase(run.result.accelerator);
  std::string path = lowercase(run.path.lexically_normal().replace_extension().string());
  std::ranges::replace_if(path, [](char c) { return contains("/-_.", std::string_view(&c, 1)); }, ' ');
  PathWords words{.machine = own};
  std::istringstream stream(path);
  for (std::string word; stream >> word;) {
    words.all.push_back(word);
    if (word != own && !names_an_accelerator(word)) {
      words.job.push_back(word);
    } else if (own.empty()) {
      words.machine += word;
    }
  }
  return words;
}

bool name_several_machines(const Paths& paths) {
  const std::string& first = paths.begin()->second.machine;
  return std::ranges::any_of(paths, [&](const auto& each) { return each.second.machine != first; });
}

/// Whether each group could be one job on several machines.
bool are_jobs(const Jobs& groups, const Paths& paths) {
  const auto machine_of = [&](const Run* run) { return paths.at(run).machine; };
  const auto place_of = [&](const Run* run) {
    return std::pair(machine_of(run), run->path.parent_path().lexically_normal());
  };
  const Run* first = groups.front().front();
  if (groups.size() == 1 || groups.front().size() == 1) return false;
  const bool has_machines = name_several_machines(paths);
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
  // One shared name may be chance, and must not excuse a candidate from being compared.
  return paired > 1 || are_others_references;
}

/// Takes the word at `position` for the machine.
Jobs jobs_without_word(const Runs& runs, const Paths& paths, size_t position) {
  return group_by(runs, [&](const Run& run) {
    std::vector<std::string> words = paths.at(&run).all;
    if (position < words.size()) words[position].clear();
    return join_filled(words);
  });
}

/// Whether the first pair's names say that they are the two sides of a comparison.
bool names_the_sides(const Jobs& jobs, const Paths& paths) {
  constexpr std::array kSides{"old", "new", "before", "after", "baseline", "ref", "reference", "candidate"};
  return std::ranges::any_of(kSides, [&](const char* side) {
    return std::ranges::count(paths.at(jobs[0][0]).all, side) !=
           std::ranges::count(paths.at(jobs[0][1]).all, side);
  });
}

/// Names such as a-1, a-2, b-1 and b-2 pair by either word. The wrong word would compare each machine with
/// itself, which passes. So `jobs` needs support from the words themselves or, if they say nothing, from the
/// order of the files. Returns whether the order decided.
bool check_alternatives(const Jobs& jobs, const Runs& runs, const Paths& paths) {
  if (name_several_machines(paths) || names_the_sides(jobs, paths)) return false;
  const bool has_references_first = std::ranges::equal(jobs, std::span(runs).first(jobs.size()), {},
                                                       [](const Runs& job) { return job.front(); });
  bool has_alternative = false;
  for (size_t position = 0; position < paths.at(runs.front()).all.size(); ++position) {
    const Jobs other = jobs_without_word(runs, paths, position);
    if (other == jobs || !are_jobs(other, paths)) continue;
    has_alternative = true;
    if (has_references_first && !names_the_sides(other, paths)) continue;
    throw BadInput(fmt::format(
        "the files' names do not say whether {} is the reference of {} or of {}. Put each accelerator's name "
        "in its files' names, or give each side a folder, as in old/lora.log and new/lora.log",
        in_quotes(runs.front()->path.string()), in_quotes(jobs[0][1]->path.string()),
        in_quotes(other[0][1]->path.string())));
  }
  return has_alternative;
}

/// A job's name is a path without its machine, which may be an accelerator, the first word that differs, the
/// folder or the base name.
Jobs jobs_by_name(const Runs& runs, Pairing& pairing) {
  Paths paths;
  for (const Run* run : runs) paths[run] = words_of(*run);
  const std::vector<std::string>& first = paths.at(runs.front()).all;
  size_t shared = first.size();
  for (const auto& [run, words] : paths)
    shared = std::min<size_t>(shared, std::ranges::mismatch(first, words.all).in1 - first.begin());
  const auto folder_of = [&](const Run& run) {
    return paths.at(&run).machine.empty() ? "" : run.path.parent_path().string();
  };
  for (const Jobs& jobs :
       {group_by(runs, [&](const Run& run) { return join(paths.at(&run).job); }),
        jobs_without_word(runs, paths, shared),
        group_by(runs, [](const Run& run) { return run.path.stem().string(); }), group_by(runs, folder_of)}) {
    if (!are_jobs(jobs, paths)) continue;
    // Results that are paired wrongly cannot pass, since their workloads differ.
    if (!std::ranges::all_of(runs, &Run::is_ours))
      pairing.has_alternative = check_alternatives(jobs, runs, paths);
    return jobs;
  }
  return {runs};
}

std::string learning_key(const Run& run) {
  return comparable_key(run.result, recorded::Purpose::learning).text();
}

}  // namespace

Pairing pair_runs(const Runs& runs) {
  Pairing pairing;
  Runs results = runs;
  std::erase_if(results, [](const Run* run) { return !run->is_ours(); });
  std::set<const Run*> paired;
  for (const Runs& group : group_by(results, learning_key)) {
    if (group.size() > 1) paired.insert(group.begin(), group.end());
    for (size_t i = 1; i < group.size(); ++i) pairing.pairs.emplace_back(group.front(), group[i]);
  }
  if (paired.size() == runs.size()) return pairing;
  for (const Runs& job : jobs_by_name(runs, pairing)) {
    const Run* reference = job.front();
    std::set<std::string> workloads;
    for (const Run* run : std::span(job).subspan(1)) {
      // Two results that have no other partner are compared, so that the page says how their workloads
      // differ.
      if (run->is_ours() && reference->is_ours() && (paired.contains(run) || paired.contains(reference)))
        continue;
      if (paired.contains(run) && !workloads.insert(learning_key(*run)).second) continue;
      pairing.pairs.emplace_back(reference, run);
    }
  }
  return pairing;
}

}  // namespace accelbench::report
