#include "python/probes.hpp"

#include <algorithm>
#include <set>

#include "util/text.hpp"

namespace accelbench {

recorded::Fingerprint module_fingerprint(const Json& sketches, int64_t projections) {
  recorded::Fingerprint fingerprint;
  for (const Json& entry : sketches) {
    const std::string name = entry.at("name");
    Sketch sketch{entry.at("norm"), entry.at("projections")};
    sketch.projections.resize(projections);
    const Direction direction = *value_named<Direction>(entry.at("direction").get<std::string>());
    // In the file, "layer" is the key of a group's number.
    fingerprint.emplace_back(recorded::TensorName{direction, recorded::layer_of_module(name),
                                                  name == "layer" ? "self.layer" : name},
                             std::move(sketch));
  }
  std::ranges::stable_sort(fingerprint, {}, [](const auto& entry) { return entry.first.direction; });
  return fingerprint;
}

std::optional<recorded::Audit> operator_audit(const std::vector<Json>& reports, int64_t step,
                                              std::vector<std::string>& unseen) {
  recorded::Audit audit{.steps = {step}};
  std::set<std::string> unchecked;
  for (int64_t rank = 0; rank < std::ssize(reports); ++rank) {
    const Json& report = reports[rank];
    if (report.is_null()) continue;
    audit.seconds = std::max<double>(audit.seconds, report.at("seconds"));
    audit.float64_seconds = std::max<double>(audit.float64_seconds, report.at("float64_seconds"));
    for (const Json& name : report.at("unchecked")) unchecked.insert(name.get<std::string>());
    for (const Json& kernel : report.at("kernels")) {
      const recorded::KernelScore score{kernel.at("name"), kernel.at("checks"), kernel.at("worst_score")};
      if (score.worst_score > 1) audit.verdict = recorded::AuditVerdict::fail;
      audit.add(score);
    }
    const Json& failure = report.at("first_failure");
    if (failure.is_null() || audit.first_failure) continue;
    const int64_t layer = recorded::layer_of_module(failure.at("module").get<std::string>());
    audit.verdict = recorded::AuditVerdict::fail;
    audit.first_failure = {.layer = layer == kNoLayer ? std::nullopt : std::optional(layer),
                           .operation = failure.at("operation"),
                           .module = failure.at("module"),
                           .direction = *value_named<Direction>(failure.at("direction").get<std::string>()),
                           .kernel = failure.at("operation"),
                           .tensor = failure.at("tensor"),
                           .index = failure.at("index"),
                           .score = failure.at("score"),
                           .step = step,
                           .rank = rank};
  }
  const std::string note = "the results of " + join({unchecked.begin(), unchecked.end()});
  if (!unchecked.empty() && std::ranges::count(unseen, note) == 0) unseen.push_back(note);
  return audit.kernels.empty() ? std::nullopt : std::optional(audit);
}

}  // namespace accelbench
