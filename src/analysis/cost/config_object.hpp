// One object of a cost config, read so that no key is ignored and no default goes unlisted.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "util/fields.hpp"
#include "util/names.hpp"

namespace accelbench::cost {

enum class Range {
  positive,
  not_negative,
  share,       ///< from 0 to below 1
  efficiency,  ///< above 0, up to 1
  one_or_more,
  count,  ///< a whole number, 1 or more
};

struct Assumption {
  std::string key;  ///< with dots between the keys
  Json value;
};

/// As read_json, but a key that an object repeats is an error.
Json read_config(const std::filesystem::path& path);

/// A file that the config at `config_path` names.
std::filesystem::path beside_config(const std::filesystem::path& config_path, const std::string& name);

class ConfigObject : public Fields {
 public:
  /// `json` and `assumed` must outlive this.
  ConfigObject(const Json& json, std::filesystem::path path, std::vector<Assumption>& assumed,
               std::string prefix = "");

  /// Refuses a null, and any key but these and `description`. `owner` ends "it is not a key of".
  void allow_only(const std::vector<std::string>& keys, std::string_view owner) const;

  /// An empty object if it is missing.
  ConfigObject child(const std::string& key) const;
  std::vector<ConfigObject> children(const std::string& key) const;

  std::optional<double> within(const std::string& key, Range range) const;
  /// The key is required if there is no fallback.
  double within_or(const std::string& key, Range range, std::optional<double> fallback) const;
  void assume(const std::string& key, Json value) const;

  template <typename Enum>
  Enum choice_or(const std::string& key, Enum fallback) const {
    return static_cast<Enum>(index_among(key, names_of<Enum>(), static_cast<size_t>(fallback)));
  }
  size_t index_among(const std::string& key, const std::vector<std::string>& names, size_t fallback) const;

  std::filesystem::path file_named(const std::string& name) const { return beside_config(path_, name); }

 private:
  std::filesystem::path path_;
  std::vector<Assumption>* assumed_;
  std::string key_prefix_;
};

}  // namespace accelbench::cost
