#include "analysis/cost/config_object.hpp"

#include <algorithm>
#include <cmath>

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

constexpr int64_t kMostDevices = 100'000'000;

}  // namespace

Json read_config(const std::filesystem::path& path) {
  return read_json(path, {.allows_repeated_keys = false});
}

std::filesystem::path beside_config(const std::filesystem::path& config_path, const std::string& name) {
  const std::filesystem::path folder = config_path.parent_path();
  const bool is_piped = folder == "/dev" || folder == "/dev/fd";
  return is_piped ? std::filesystem::path(name) : folder / name;
}

ConfigObject::ConfigObject(const Json& json, std::filesystem::path path, std::vector<Assumption>& assumed,
                           std::string prefix)
    : Fields(json, path.empty() ? "the default config" : path.string(), prefix),
      path_(std::move(path)),
      assumed_(&assumed),
      key_prefix_(std::move(prefix)) {}

void ConfigObject::allow_only(const std::vector<std::string>& keys, std::string_view owner) const {
  for (const auto& [key, value] : json().items()) {
    if (key == "description") continue;
    if (std::ranges::find(keys, key) == keys.end()) {
      const std::string nearest = suggestion(key, keys);
      refuse(key, fmt::format("it is not a key of {}.{}", owner,
                              nearest.empty() ? " The keys are " + join(keys) : nearest));
    }
    if (value.is_null()) refuse(key, "give it a value, or leave it out");
  }
}

ConfigObject ConfigObject::child(const std::string& key) const {
  static const Json kEmpty = Json::object();
  const std::optional<Fields> found = object(key);
  return {found ? found->json() : kEmpty, path_, *assumed_, fmt::format("{}{}.", key_prefix_, key)};
}

std::vector<ConfigObject> ConfigObject::children(const std::string& key) const {
  std::vector<ConfigObject> found;
  for (const Fields& item : objects(key))
    found.emplace_back(item.json(), path_, *assumed_,
                       fmt::format("{}{}[{}].", key_prefix_, key, found.size()));
  return found;
}

std::optional<double> ConfigObject::within(const std::string& key, Range range) const {
  const std::optional<double> value = number(key);
  if (!value) return std::nullopt;
  switch (range) {
    case Range::positive:
      return positive(key);
    case Range::count:
      return static_cast<double>(*integer(key, 1, kMostDevices));
    case Range::not_negative:
      if (*value < 0) refuse(key, "it must be 0 or more");
      break;
    case Range::share:
      if (*value < 0 || *value >= 1) refuse(key, "it must be a fraction from 0 to below 1, such as 0.3");
      break;
    case Range::efficiency:
      if (*value <= 0 || *value > 1) refuse(key, "it must be a fraction above 0 and up to 1, such as 0.9");
      break;
    case Range::one_or_more:
      if (*value < 1) refuse(key, "it must be 1 or more");
      break;
  }
  return value;
}

double ConfigObject::within_or(const std::string& key, Range range, std::optional<double> fallback) const {
  if (const std::optional<double> value = within(key, range)) return *value;
  const double value = required(key, fallback);
  const bool is_whole = value == std::floor(value) && value < 1e15;
  assume(key, is_whole ? Json(static_cast<int64_t>(value)) : Json(value));
  return value;
}

void ConfigObject::assume(const std::string& key, Json value) const {
  assumed_->push_back({key_prefix_ + key, std::move(value)});
}

size_t ConfigObject::index_among(const std::string& key, const std::vector<std::string>& names,
                                 size_t fallback) const {
  const std::optional<std::string> word = text(key);
  if (!word) {
    assume(key, names.at(fallback));
    return fallback;
  }
  const auto found = std::ranges::find(names, *word);
  if (found == names.end())
    refuse(key, fmt::format("it must be one of {}.{}", join(names), suggestion(*word, names)));
  return found - names.begin();
}

}  // namespace accelbench::cost
