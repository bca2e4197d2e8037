// One object of a cost config, which lists every default that is taken.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "util/fields.hpp"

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
  /// `assumed` must outlive this.
  ConfigObject(Fields fields, std::filesystem::path config_path, std::vector<Assumption>& assumed)
      : Fields(std::move(fields)), config_path_(std::move(config_path)), assumed_(&assumed) {}

  /// Another object of the same config.
  ConfigObject with(Fields fields) const { return {std::move(fields), config_path_, *assumed_}; }
  std::filesystem::path file_named(const std::string& name) const {
    return beside_config(config_path_, name);
  }

  void assume(const std::string& key, Json value) const {
    assumed_->push_back({prefix() + key, std::move(value)});
  }
  /// The key is required if there is no fallback.
  double number_or(const std::string& key, Range range, std::optional<double> fallback) const;
  size_t index_or(const std::string& key, const std::vector<std::string>& names, size_t fallback) const;
  template <typename Enum>
  Enum choice_or(const std::string& key, Enum fallback) const {
    return static_cast<Enum>(index_or(key, names_of<Enum>(), static_cast<size_t>(fallback)));
  }

 private:
  std::filesystem::path config_path_;
  std::vector<Assumption>* assumed_;
};

}  // namespace accelbench::cost
