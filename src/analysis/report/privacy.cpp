#include "analysis/report/privacy.hpp"

#include <set>
#include <utility>

#include "analysis/report/wording.hpp"
#include "analysis/serving/workloads.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

/// `part` is the workload's model or its data.
void shorten_names(std::deque<Run>& runs, const std::string& part) {
  std::vector<std::string> paths;
  paths.reserve(runs.size());
  for (const Run& run : runs) paths.push_back(run.result.workload.text(part + ".name"));
  const ShortNames names = short_names(paths);
  for (size_t i = 0; i < runs.size(); ++i) {
    if (paths[i].empty()) continue;
    recorded::Result& result = runs[i].result;
    const std::string& name = names.at(paths[i]);
    for (std::string& warning : result.warnings) warning = replaced(warning, paths[i], name);
    result.status_reason = replaced(result.status_reason, paths[i], name);
    result.workload.json[part]["name"] = name;
  }
}

void shorten_names(cost::CostReport& report) {
  std::string& model = report.job.model;
  std::vector<std::string> paths{model.substr(0, model.rfind(" (slice: "))};
  for (const cost::OfferCost& offer : report.offers) paths.push_back(offer.rate.file);
  for (const auto& [path, name] : short_names(paths)) {
    for (std::string* text : {&model, &report.reason}) *text = replaced(*text, path, name);
    for (std::string& warning : report.warnings) warning = replaced(warning, path, name);
  }
}

void shorten_names(serving::Results& results) {
  for (serving::Point& point : results.points) {
    if (point.model.empty()) continue;
    const std::string path = std::exchange(point.model, serving::model_name(point));
    for (std::string& warning : results.warnings) warning = replaced(warning, path, point.model);
  }
}

std::string without_host(std::string text, const std::string& host) {
  return with_name_replaced(std::move(text), host, "a host");
}

/// Keeps only the host of a straggler among several hosts.
void drop_hosts(recorded::Result& result) {
  std::set<std::string> hosts;
  if (std::optional<recorded::Throughput>& timing = result.throughput) {
    for (const recorded::RankTime& rank : timing->ranks) hosts.insert(rank.host);
    const bool names_straggler = hosts.size() > 1 && timing->straggler && timing->straggler->slower_by;
    for (recorded::RankTime& rank : timing->ranks) {
      if (!names_straggler || timing->straggler->rank != rank.rank) rank.host.clear();
    }
  }
  hosts.insert(result.environment.text("host"));
  result.environment.json.erase("host");
  for (recorded::DeviceIdentity& device : result.devices) hosts.insert(std::exchange(device.host, ""));
  hosts.erase("");
  for (std::string& warning : result.warnings) {
    for (const std::string& host : hosts) warning = without_host(std::move(warning), host);
  }
}

void drop_host(fleet::Node& node) {
  const std::string host = std::exchange(node.host, "");
  for (fleet::Standing& file : node.files) {
    for (std::string& reason : file.reasons)
      reason = host.empty() ? reason : without_host(std::move(reason), host);
  }
}

/// A stored fleet has the paths that `compare` was given.
void shorten_names(FleetFile& stored) {
  std::vector<std::string> paths;
  for (const fleet::Node& node : stored.nodes)
    std::ranges::transform(node.files, std::back_inserter(paths), &fleet::Standing::file);
  const ShortNames names = short_names(paths);
  for (fleet::Node& node : stored.nodes) {
    for (fleet::Standing& file : node.files) {
      const std::string path = std::exchange(file.file, names.at(file.file));
      for (auto* texts : {&file.reasons, &file.doubts}) {
        for (std::string& text : *texts) text = replaced(text, path, file.file);
      }
    }
  }
}

}  // namespace

void hide_private_details(Inputs& inputs, Hosts hosts) {
  for (const char* part : {"model", "data"}) shorten_names(inputs.runs, part);
  for (scoring::ScoreFile& file : inputs.scores) {
    if (!file.model.empty()) file.model = short_names({file.model}).at(file.model);
  }
  for (CostFile& file : inputs.costs) shorten_names(file);
  for (serving::Results& results : inputs.servings) shorten_names(results);
  for (FleetFile& file : inputs.fleets) {
    if (!file.name.empty()) shorten_names(file);
  }
  if (hosts == Hosts::shown) return;
  for (Run& run : inputs.runs) drop_hosts(run.result);
  for (FleetFile& file : inputs.fleets) {
    for (fleet::Node& node : file.nodes) drop_host(node);
  }
}

}  // namespace accelbench::report
