// Sorting runs into groups and pairs, and naming them by what differs.
#pragma once

#include "analysis/report/run.hpp"

namespace accelbench::report {

/// Runs with equal keys. The groups, and the runs in each, keep their order.
template <typename Key>
std::vector<Runs> group_by(const Runs& runs, const Key& key_of) {
  std::vector<Runs> groups;
  std::map<std::string, size_t> positions;
  for (const Run* run : runs) {
    const auto [found, is_new] = positions.try_emplace(key_of(*run), groups.size());
    if (is_new) groups.emplace_back();
    groups[found->second].push_back(run);
  }
  return groups;
}

/// Runs that match in every field but these.
std::vector<Runs> alike_but_for(const Runs& runs, FieldList ignored);
/// Runs whose speeds compare.
std::vector<Runs> by_workload(const Runs& runs);
/// The repeats of each configuration that ran at three or more times, by date.
std::vector<Runs> histories(Runs runs, FieldList ignored = {});
/// How the environment changed. A rented machine has a new name each night, and the program a new commit, so
/// those do not count.
std::vector<Difference> environment_changes(const Run& earlier, const Run& later);
/// The newest few of `runs` that have this one's configuration and environment, and this one.
Runs repeats_of(const Run& run, Runs runs);
/// The last to start; of those that tie or have no date, the last named.
const Run* newest(const Runs& runs);
Runs newest_of_each_configuration(const Runs& runs);

/// For each run, its label or else its accelerator, and what tells it from its namesakes: a field, or its
/// file.
std::vector<std::string> unique_names(const Runs& runs);
/// The same for groups, such as one configuration's nights. Two names may be equal.
std::vector<std::string> family_names(const std::vector<Runs>& families, FieldList ignored = {});
/// Empty unless all have it.
std::string shared_label(const Runs& runs);
/// For each run, the main fields in which the runs differ, as far as its name leaves them out.
std::vector<std::string> differing_settings(const Runs& runs, const std::vector<std::string>& names);

struct Pairing {
  std::vector<std::pair<const Run*, const Run*>> pairs;  ///< each has its reference first
  bool has_alternative = false;  ///< the names allow other pairs, and only the order of the files decided
};

/// Results pair by workload. Other files record none, so they pair by name if the names show several jobs,
/// and otherwise with the first file. Throws BadInput if the names could mean either of two pairings.
Pairing pair_runs(const Runs& runs);

}  // namespace accelbench::report
