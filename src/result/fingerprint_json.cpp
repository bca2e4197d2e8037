#include "result/fingerprint_json.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "util/text.hpp"

namespace accelbench {
namespace {

constexpr int64_t kFingerprintVersion = 1;
/// Projections are stored as whole numbers of this share of the norm.
constexpr double kProjectionUnit = 1e-4;

Json sketch_json(const Sketch& sketch) {
  if (!std::isfinite(sketch.norm)) return {};
  std::string text = significant(sketch.norm, 6);
  for (const double projection : sketch.projections) {
    text +=
        fmt::format(" {}", sketch.norm > 0 ? std::llround(projection / sketch.norm / kProjectionUnit) : 0);
  }
  return text;
}

Sketch parse_sketch(const Fields& fields, const std::string& key) {
  const std::optional<std::string> text = fields.text(key);
  if (!text) return {.norm = std::numeric_limits<double>::quiet_NaN()};
  Sketch sketch;
  std::istringstream numbers(*text);
  numbers >> sketch.norm;
  for (double& projection : sketch.projections) {
    numbers >> projection;
    projection *= sketch.norm * kProjectionUnit;
  }
  if (numbers.fail() || !numbers.eof() || sketch.norm < 0)
    fields.refuse(key, "it must be a norm and six projections");
  return sketch;
}

}  // namespace

Json fingerprint_json(const Fingerprint& fingerprint) {
  if (fingerprint.empty()) return {};
  Json json{{"version", kFingerprintVersion}};
  for (const auto& [key, sketch] : fingerprint) {
    Json& stages = json[name_of(key.direction)];
    const Json layer = key.site.layer == kNoLayer ? Json() : Json(key.site.layer);
    if (stages.empty() || stages.back()["layer"] != layer) stages.push_back(Json{{"layer", layer}});
    stages.back()[name_of(key.site.operation)] = sketch_json(sketch);
  }
  return json;
}

Fingerprint parse_fingerprint(const Fields& fields) {
  Fingerprint fingerprint;
  if (fields.required("version", fields.number("version")) != kFingerprintVersion) return fingerprint;
  for (const std::string& direction : names_of<Direction>()) {
    for (const Fields& stage : fields.objects(direction)) {
      const int64_t layer = stage.integer("layer", 0, 1 << 20).value_or(kNoLayer);
      for (const auto& item : stage.json().items()) {
        if (item.key() == "layer") continue;
        const std::optional<Operation> operation = value_named<Operation>(item.key());
        if (!operation) stage.refuse(item.key(), "no such operation");
        fingerprint[{*value_named<Direction>(direction), {*operation, layer}}] =
            parse_sketch(stage, item.key());
      }
    }
  }
  return fingerprint;
}

}  // namespace accelbench
