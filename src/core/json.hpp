// JSON in and out, with errors that name the file and the field.
#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/limits.hpp"

namespace accelbench {

using Json = nlohmann::ordered_json;

struct JsonRules {
  size_t most_keys = limits::kKeys;  ///< in one object
  bool allows_repeated_keys = true;  ///< the last value counts, as in Python
};

/// Also reads Python's bare NaN, Infinity and -Infinity, all as a NaN. `source` names the text in errors.
Json parse_json(std::string_view text, const std::string& source, const JsonRules& rules = {});
Json read_json(const std::filesystem::path& path, const JsonRules& rules = {});

/// Takes a document's values one at a time, for files too large to hold as a tree.
class JsonVisitor {
 public:
  virtual ~JsonVisitor() = default;
  /// `keys` lead to the value from the top; an item of a list has an empty key.
  virtual void scalar(std::span<const std::string> keys, const Json& value) = 0;
  virtual void object_end(std::span<const std::string> keys) = 0;
};
/// Reads what parse_json reads.
void visit_json(std::string_view text, const std::string& source, JsonVisitor& visitor);

/// Strict JSON, indented: a number that is not finite becomes null.
std::string dump_json(const Json& json);
/// On one line and cut short, for messages.
std::string brief(const Json& json);

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// The fields of a JSON object. A missing or null field gives nothing; one of the wrong type throws BadInput.
class Fields {
 public:
  Fields(const Json& object, std::string source, std::string prefix = "");

  const Json& json() const { return *object_; }
  const Json* find(const std::string& key) const;

  std::optional<int64_t> integer(const std::string& key, int64_t least, int64_t most) const;
  std::optional<double> number(const std::string& key) const;
  std::optional<double> positive(const std::string& key) const;
  std::optional<bool> boolean(const std::string& key) const;
  std::optional<std::string> text(const std::string& key) const;
  std::optional<Fields> object(const std::string& key) const;
  const Json* array(const std::string& key) const;
  /// The objects of a list; none if it is missing.
  std::vector<Fields> objects(const std::string& key) const;
  /// The strings of a list; none if it is missing.
  std::vector<std::string> texts(const std::string& key) const;
  /// The numbers of a list, with NaN for a null; none if it is missing.
  std::vector<double> numbers(const std::string& key) const;

  template <typename Maybe>
  auto required(const std::string& key, const Maybe& value) const {
    if (!value) refuse(key, "it is required");
    return *value;
  }

  /// Throws "SOURCE: KEY is VALUE: REASON".
  [[noreturn]] void refuse(const std::string& key, std::string_view reason) const;

 private:
  const Json* typed(const std::string& key, bool (Json::*is_type)() const noexcept, const char* type) const;

  const Json* object_;
  std::string source_;
  std::string prefix_;
};

}  // namespace accelbench
