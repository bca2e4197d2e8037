#include "analysis/report/privacy.hpp"

#include <cctype>
#include <set>

#include "analysis/report/paths.hpp"

namespace accelbench::report {
namespace {

/// Null unless the workload has a name for that part.
std::string* input_name(Run& run, const char* part) {
  Json& workload = run.file.workload;
  if (!workload.contains(part) || !workload[part].contains("name")) return nullptr;
  return workload[part]["name"].get_ptr<std::string*>();
}

std::string without_host(std::string text, const std::string& host) {
  constexpr std::string_view kSubstitute = "a host";
  const auto is_letter = [&](size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  for (size_t at = text.find(host); at != std::string::npos; at = text.find(host, at + 1)) {
    if ((at > 0 && is_letter(at - 1)) || is_letter(at + host.size())) continue;
    text.replace(at, host.size(), kSubstitute);
    at += kSubstitute.size() - 1;
  }
  return text;
}

}  // namespace

void shorten_inputs(std::deque<Run>& runs) {
  for (const char* part : {"model", "data"}) {
    std::vector<std::string> paths;
    for (Run& run : runs) {
      if (const std::string* path = input_name(run, part)) paths.push_back(*path);
    }
    const ShortNames names = short_names(paths);
    for (Run& run : runs) {
      std::string* path = input_name(run, part);
      if (path == nullptr) continue;
      const std::string& name = names.at(*path);
      for (std::string& warning : run.warnings) warning = replaced(warning, *path, name);
      run.file.status_reason = replaced(run.file.status_reason, *path, name);
      *path = name;
    }
  }
}

void drop_hosts(Run& run) {
  std::set<std::string> hosts;
  for (const RankTime& rank : run.timing.ranks) hosts.insert(rank.host);
  for (RankTime& rank : run.timing.ranks) {
    if (!rank.straggles_by || hosts.size() == 1) rank.host.clear();
  }
  if (const Json own = run.file.environment.value("host", Json()); own.is_string())
    hosts.insert(own.get<std::string>());
  run.file.environment.erase("host");
  hosts.erase("");
  for (std::string& warning : run.warnings) {
    for (const std::string& host : hosts) warning = without_host(std::move(warning), host);
  }
}

}  // namespace accelbench::report
