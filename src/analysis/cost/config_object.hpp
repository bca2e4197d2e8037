// One object of a cost config, which lists every default that is taken.
#pragma once

#include "analysis/cost/cost_report.hpp"

namespace accelbench::cost {

enum class Range {
  positive,
  not_negative,
  share,       ///< from 0 to below 1
  efficiency,  ///< above 0, up to 1
  one_or_more,
  count,  ///< a whole number, 1 or more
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

  /// Under a key that holds a name or a list of them. None if it is missing.
  std::vector<std::filesystem::path> files_under(const std::string& key) const;

  void assume(const std::string& key, Json value) const {
    assumed_->push_back({prefix() + key, std::move(value)});
  }
  /// The key is required if there is no fallback.
  double number_or(const std::string& key, Range range, std::optional<double> fallback) const;
  /// The default is the first.
  size_t index_or_first(const std::string& key, const std::vector<std::string>& names) const;

 private:
  std::filesystem::path config_path_;
  std::vector<Assumption>* assumed_;
};

}  // namespace accelbench::cost
