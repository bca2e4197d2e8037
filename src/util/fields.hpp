// Reading a JSON object, with errors that name the file and the field.
#pragma once

#include "util/json.hpp"
#include "util/names.hpp"

namespace accelbench {

/// A missing or null field gives nothing; one of the wrong type throws BadInput.
class Fields {
 public:
  Fields(const Json& object, std::string source, std::string prefix = "");

  const Json& json() const { return *object_; }
  /// The path to this object in its file, such as "offers[0].".
  const std::string& prefix() const { return prefix_; }
  /// Another object under the same file and path, which must outlive the result.
  Fields holding(const Json& object) const { return {object, source_, prefix_}; }
  const Json* find(const std::string& key) const;

  std::optional<int64_t> integer(const std::string& key, int64_t least, int64_t most) const;
  std::optional<double> number(const std::string& key) const;
  std::optional<double> positive(const std::string& key) const;
  std::optional<double> not_negative(const std::string& key) const;
  std::optional<bool> boolean(const std::string& key) const;
  std::optional<std::string> text(const std::string& key) const;
  std::optional<Fields> object(const std::string& key) const;
  /// As object(), but an empty one if it is missing.
  Fields part(const std::string& key) const;
  const Json* array(const std::string& key) const;
  /// The objects of a list; none if it is missing.
  std::vector<Fields> objects(const std::string& key) const;
  /// The strings of a list; none if it is missing.
  std::vector<std::string> texts(const std::string& key) const;
  /// The numbers of a list, with NaN for a null; none if it is missing.
  std::vector<double> numbers(const std::string& key) const;

  /// The place of a string among `names`.
  std::optional<size_t> index_among(const std::string& key, const std::vector<std::string>& names) const;
  template <typename Enum>
  std::optional<Enum> choice(const std::string& key) const {
    const std::optional<size_t> index = index_among(key, names_of<Enum>());
    return index ? std::optional(static_cast<Enum>(*index)) : std::nullopt;
  }

  /// Refuses a null, and any key but these and `description`. `owner` ends "it is not a key of".
  void allow_only(const std::vector<std::string>& keys, std::string_view owner) const;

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
