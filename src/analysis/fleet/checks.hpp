// The checks of a fleet's results of one kind.
#pragma once

#include "analysis/fleet/fleet.hpp"

namespace accelbench::fleet {

struct Member {
  const RunFile* run;
  Standing standing;
  std::optional<double> relative_speed;

  const recorded::Result& result() const { return run->result; }
};

using Members = std::vector<Member*>;

/// Those whose key more than half share, or none.
template <typename Key>
Members majority_by(const Members& members, const Key& key_of) {
  std::map<decltype(key_of(*members.front())), Members> groups;
  for (Member* member : members) groups[key_of(*member)].push_back(member);
  for (auto& [key, group] : groups) {
    if (2 * group.size() > members.size()) return std::move(group);
  }
  return {};
}

/// Each takes sound, complete runs of one job, at least kFewestNodes of them.
void check_speeds(const Members& members, double least_slowdown, Fleet& fleet);
void check_numerics(const Members& members, const CompareSettings& settings);

}  // namespace accelbench::fleet
