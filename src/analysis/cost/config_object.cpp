#include "analysis/cost/config_object.hpp"

#include <cmath>

namespace accelbench::cost {

Json read_config(const std::filesystem::path& path) {
  return read_json(path, {.allows_repeated_keys = false});
}

std::filesystem::path beside_config(const std::filesystem::path& config_path, const std::string& name) {
  const std::filesystem::path folder = config_path.parent_path();
  const bool is_piped = folder == "/dev" || folder == "/dev/fd";
  return is_piped ? std::filesystem::path(name) : folder / name;
}

std::vector<std::filesystem::path> ConfigObject::files_under(const std::string& key) const {
  const Json* given = find(key);
  if (given == nullptr) return {};
  if (given->is_string()) return {file_named(given->get<std::string>())};
  std::vector<std::filesystem::path> files;
  for (const std::string& name : texts(key)) files.push_back(file_named(name));
  if (files.empty()) refuse(key, "name a file, or leave the key out");
  return files;
}

double ConfigObject::number_or(const std::string& key, Range range, std::optional<double> fallback) const {
  constexpr int64_t kMostDevices = 100'000'000;
  const std::optional<double> given = number(key);
  const double value = required(key, given ? given : fallback);
  if (!given) {
    const bool is_whole = value == std::floor(value) && value < 1e15;
    assume(key, is_whole ? Json(static_cast<int64_t>(value)) : Json(value));
    return value;
  }
  switch (range) {
    case Range::positive:
      return *positive(key);
    case Range::not_negative:
      return *not_negative(key);
    case Range::count:
      return static_cast<double>(*integer(key, 1, kMostDevices));
    case Range::share:
      if (value < 0 || value >= 1) refuse(key, "it must be a fraction from 0 to below 1, such as 0.3");
      break;
    case Range::efficiency:
      if (value <= 0 || value > 1) refuse(key, "it must be a fraction above 0 and up to 1, such as 0.9");
      break;
    case Range::one_or_more:
      if (value < 1) refuse(key, "it must be 1 or more");
      break;
  }
  return value;
}

size_t ConfigObject::index_or_first(const std::string& key, const std::vector<std::string>& names) const {
  if (find(key) == nullptr) assume(key, names.front());
  return index_among(key, names).value_or(0);
}

}  // namespace accelbench::cost
