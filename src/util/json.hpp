// JSON in and out.
#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "util/limits.hpp"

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

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace accelbench
