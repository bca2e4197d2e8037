#include "analysis/fleet/fleet.hpp"

#include <set>

#include "analysis/compare/soundness.hpp"
#include "analysis/fleet/checks.hpp"
#include "util/text.hpp"

namespace accelbench::fleet {
namespace {

using recorded::Benchmark;
using recorded::Result;

/// What the nodes must have in common for their figures to compare.
recorded::ComparableKey job_of(const Result& result) {
  if (result.kind == Benchmark::throughput) return comparable_key(result, recorded::Purpose::repeat);
  // Other engines time a convergence run too, and then how it ran matters as well.
  Json job = engine_of(result) == "native" ? Json::object()
                                           : comparable_key(result, recorded::Purpose::repeat).fields;
  job["workload"] = comparable_key(result, recorded::Purpose::learning).fields;
  job["precision"] = result.precision();
  return {job};
}

Json versions_of(const Result& result) {
  Json versions;
  for (const char* key :
       {"device", "driver", "runtime", "libtorch", "accelbench", "commit", "backend", "os", "python"})
    versions[key] = result.environment.at(key);
  for (const char* key : {"kernel_set", "library_settings"}) versions[key] = result.execution.at(key);
  std::set<std::string> vbioses;
  for (const recorded::DeviceIdentity& device : result.devices) vbioses.insert(device.vbios);
  versions["vbios"] = text_or_null(join({vbioses.begin(), vbioses.end()}));
  return versions;
}

void check_versions(const Members& members, Fleet& fleet) {
  std::map<const Member*, Json> versions;
  for (const Member* member : members) versions[member] = versions_of(member->result());
  std::map<Member*, std::vector<Difference>> found;
  for (const auto& field : versions.at(members.front()).items()) {
    const auto value_of = [&](const Member& member) -> const Json& {
      return versions.at(&member).at(field.key());
    };
    const Members usual = majority_by(
        members, [&](const Member& member) { return recorded::ComparableKey{value_of(member)}.text(); });
    if (usual.empty()) {
      const std::string doubt =
          fmt::format("the nodes differ in {}, and no majority says which is usual", field.key());
      if (std::ranges::count(fleet.doubts, doubt) == 0) fleet.doubts.push_back(doubt);
      continue;
    }
    for (Member* member : members)
      std::ranges::move(differences(value_of(*member), value_of(*usual.front()), field.key()),
                        std::back_inserter(found[member]));
  }
  for (const auto& [member, differing] : found) {
    if (!differing.empty()) member->standing.reasons.push_back("versions: " + describe(differing));
  }
}

/// Adds what is wrong with a run by itself, and returns whether its losses can be held against others.
bool check_alone(Member& member) {
  const Result& result = member.result();
  std::vector<std::string>& reasons = member.standing.reasons;
  if (result.failed_audit()) reasons.push_back("numerics: " + result.audit->text());
  Comparison alone;
  if (!check_soundness({member.run}, alone)) {
    reasons.push_back("numerics: " + alone.checks.front().detail);
    return false;
  }
  if (result.status != recorded::Status::complete) {
    reasons.push_back("incomplete: " + result.status_text());
    return false;
  }
  return !result.failed_audit();
}

/// Returns why the members cannot be judged, or nothing.
std::string judge_kind(const Members& members, const CompareSettings& settings, Fleet& fleet) {
  const Benchmark kind = members.front()->result().kind;
  if (members.size() < kFewestNodes)
    return fmt::format("a fleet needs {} or more {} results, and has {}", kFewestNodes, name_of(kind),
                       members.size());
  const Members peers =
      majority_by(members, [](const Member& member) { return job_of(member.result()).text(); });
  if (peers.empty()) {
    const Json first = job_of(members.front()->result()).fields;
    const auto differing = [&](const Member* member) {
      return differences(first, job_of(member->result()).fields, "");
    };
    const Member* other = *std::ranges::find_if(members, [&](const Member* member) {
      return job_of(member->result()).text() != job_of(members.front()->result()).text();
    });
    return fmt::format("no majority of the {} results ran one job: {} and {} differ in {}", name_of(kind),
                       members.front()->run->log.name, other->run->log.name, describe(differing(other)));
  }
  const std::set<const Member*> is_peer(peers.begin(), peers.end());
  Members sound;
  for (Member* member : members) {
    const bool is_sound = check_alone(*member);
    if (!is_peer.contains(member)) {
      std::vector<Difference> found =
          differences(job_of(member->result()).fields, job_of(peers.front()->result()).fields, "");
      if (found.size() > 1)
        std::erase_if(found, [](const Difference& one) { return one.field == "workload.digest"; });
      member->standing.reasons.push_back("job: " + describe(found));
    } else if (is_sound) {
      sound.push_back(member);
    }
  }
  check_versions(members, fleet);
  if (sound.size() >= kFewestNodes) check_numerics(sound, settings);
  // A node has one speed, which is its throughput result's if the fleet has those.
  const auto has_speed = [](const Member* member) { return is_timed(member->result()); };
  if (!fleet.median_tokens_per_s && std::ranges::any_of(sound, has_speed)) {
    std::erase_if(sound, [](Member* member) {
      const std::string refusal = member->result().speed_refusal();
      if (!refusal.empty()) member->standing.reasons.push_back("no speed: " + refusal);
      return !refusal.empty();
    });
    if (sound.size() >= kFewestNodes)
      check_speeds(sound, settings.max_slowdown.value_or(kUsualSlowdown), fleet);
  }
  if (sound.size() < kFewestNodes)
    fleet.doubts.push_back(fmt::format("too few sound {} results are left to compare", name_of(kind)));
  return "";
}

std::string file_refusal(const Runs& runs) {
  std::set<std::filesystem::path> seen;
  for (const RunFile* run : runs) {
    if (!run->is_ours())
      return run->log.name + " is not a result of accelbench, so it names no job and no versions";
    std::error_code as_it_is;
    const std::filesystem::path real = std::filesystem::canonical(run->path, as_it_is);
    if (!seen.insert(as_it_is ? run->path : real).second)
      return run->log.name + " is given twice, and would have two votes";
  }
  return "";
}

/// A lone GPU is told from its neighbours by its address.
std::string gpu_of(const Result& result) {
  return result.devices.size() == 1 ? result.devices.front().pci_address : "";
}

std::vector<Node> nodes_of(const std::vector<Member>& members) {
  std::map<std::string, std::vector<Benchmark>> kinds_at;
  for (const Member& member : members) kinds_at[place_of(member.result())].push_back(member.result().kind);
  std::map<std::string, size_t> rows;
  std::vector<Node> nodes;
  for (const Member& member : members) {
    const Result& result = member.result();
    const std::string place = place_of(result);
    const std::vector<Benchmark>& kinds = kinds_at.at(place);
    const bool is_pair = !place.empty() && kinds.size() == 2 && kinds[0] != kinds[1];
    const size_t row = is_pair ? rows.try_emplace(place, nodes.size()).first->second : nodes.size();
    if (row == nodes.size()) nodes.push_back({result.label, result.environment.text("host"), gpu_of(result)});
    nodes[row].files.push_back(member.standing);
    if (!member.relative_speed) continue;
    nodes[row].tokens_per_s = result.throughput->tokens_per_s;
    nodes[row].relative_speed = member.relative_speed;
  }
  return nodes;
}

}  // namespace

std::string place_of(const Result& result) {
  return result.label.empty() ? result.environment.text("host") + gpu_of(result) : result.label;
}

Fleet judge(Runs runs, const CompareSettings& settings) {
  std::ranges::sort(runs, {}, [](const RunFile* run) -> const std::string& { return run->log.name; });
  Fleet fleet{.refusal = file_refusal(runs)};
  std::vector<Member> members;
  for (const RunFile* run : runs) members.push_back({run, {run->log.name}});
  for (const Benchmark kind : {Benchmark::throughput, Benchmark::convergence}) {
    Members of_kind;
    for (Member& member : members) {
      if (member.result().kind == kind) of_kind.push_back(&member);
    }
    if (fleet.refusal.empty() && !of_kind.empty()) fleet.refusal = judge_kind(of_kind, settings, fleet);
  }
  if (!fleet.refusal.empty()) return {.refusal = fleet.refusal};
  fleet.nodes = nodes_of(members);
  return fleet;
}

}  // namespace accelbench::fleet
