#include "result/fingerprint.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "util/text.hpp"

namespace accelbench::recorded {
namespace {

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

Sketch parse_sketch(const Fields& fields, const std::string& key, int64_t projections) {
  const std::optional<std::string> text = fields.text(key);
  Sketch sketch{std::numeric_limits<double>::quiet_NaN(), std::vector<double>(projections)};
  if (!text) return sketch;
  std::string_view rest = *text;
  const auto next_number = [&] {
    rest = trimmed(rest);
    const std::string_view word = rest.substr(0, rest.find(' '));
    rest.remove_prefix(word.size());
    return parse_double(word).value_or(NAN);
  };
  sketch.norm = next_number();
  for (double& projection : sketch.projections) projection = next_number() * (sketch.norm * kProjectionUnit);
  const auto is_finite = [](double projection) { return std::isfinite(projection); };
  if (!rest.empty() || sketch.norm < 0 || !std::ranges::all_of(sketch.projections, is_finite))
    fields.refuse(key, fmt::format("it must be a norm and {} projections", projections));
  return sketch;
}

}  // namespace

int64_t layer_of_module(std::string_view name) {
  for (size_t start = 0, end = 0; end < name.size(); start = end + 1) {
    end = std::min(name.find_first_of(".:", start), name.size());
    const int64_t number = parse_integer(name.substr(start, end - start)).value_or(-1);
    if (number >= 0 && number <= limits::kLayers) return number;
  }
  return kNoLayer;
}

Fingerprint named_sketches(const accelbench::Fingerprint& sketches) {
  Fingerprint named;
  for (const auto& [key, sketch] : sketches)
    named.emplace_back(TensorName{key.direction, key.site.layer, name_of(key.site.operation)}, sketch);
  return named;
}

void add_sketches(Fingerprint& fingerprint, const Fingerprint& sketches) {
  if (fingerprint.empty()) fingerprint.leaves_rows_out = sketches.leaves_rows_out;
  const std::map<TensorName, Sketch> known(fingerprint.begin(), fingerprint.end());
  for (const auto& entry : sketches) {
    if (!known.contains(entry.first)) fingerprint.push_back(entry);
  }
}

Json fingerprint_json(const Fingerprint& fingerprint) {
  if (fingerprint.empty()) return {};
  Json json{{"version", fingerprint.leaves_rows_out ? 2 : 1}};
  for (const auto& [name, sketch] : fingerprint) {
    Json& layers = json[name_of(name.direction)];
    const Json layer = name.layer == kNoLayer ? Json() : Json(name.layer);
    if (layers.empty() || layers.back()["layer"] != layer || layers.back().size() == limits::kKeys)
      layers.push_back(Json{{"layer", layer}});
    layers.back()[name.operation] = sketch_json(sketch);
  }
  return json;
}

Fingerprint read_fingerprint(const Fields& fields, int64_t projections) {
  Fingerprint fingerprint;
  const double version = fields.required("version", fields.number("version"));
  if (version != 1 && version != 2) return fingerprint;
  fingerprint.leaves_rows_out = version == 2;
  std::set<TensorName> seen;
  for (const std::string& direction : names_of<Direction>()) {
    for (const Fields& entry : fields.objects(direction)) {
      const int64_t layer = entry.integer("layer", 0, 1 << 20).value_or(kNoLayer);
      for (const auto& item : entry.json().items()) {
        if (item.key() == "layer") continue;
        const TensorName name{*value_named<Direction>(direction), layer, item.key()};
        if (!seen.insert(name).second) entry.refuse(item.key(), "the fingerprint has that tensor twice");
        fingerprint.emplace_back(name, parse_sketch(entry, item.key(), projections));
      }
    }
  }
  return fingerprint;
}

}  // namespace accelbench::recorded
