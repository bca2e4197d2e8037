// Reads or writes a struct from its list of keys, `void keys(Io&, Struct&)`, so that no key is named twice.
#pragma once

#include <cmath>

#include "result/result.hpp"
#include "util/text.hpp"

namespace accelbench::recorded {

/// What a number may be. `bytes` is an amount that is written without a decimal point, and only a
/// `loss` may be NaN.
enum class Range { amount, bytes, positive, any, loss };

/// A key that is missing or null leaves its member as it was. One that is malformed throws BadInput.
class FieldReader {
 public:
  explicit FieldReader(Fields fields) : fields_(std::move(fields)) {}

  template <typename Value>
  void operator()(const char* key, Value& value, Range range = Range::amount) const {
    if (fields_.find(key) != nullptr) read(key, value, range);
  }
  template <typename Value>
  void required(const char* key, Value& value, Range range = Range::amount) const {
    if (fields_.find(key) == nullptr) fields_.refuse(key, "it is required");
    read(key, value, range);
  }
  void fingerprint(const char* key, Fingerprint& value, int64_t projections) const {
    if (const std::optional<Fields> found = fields_.object(key))
      value = read_fingerprint(*found, projections);
  }
  void check(bool holds, const char* key, std::string_view reason) const {
    if (!holds) fields_.refuse(key, reason);
  }

 private:
  void read(const char* key, double& value, Range range) const {
    const Json& json = *fields_.find(key);
    const bool may_be_nan = range == Range::loss && json.is_number();
    value = may_be_nan ? json.get<double>() : *fields_.number(key);
    check(range != Range::positive || value > 0, key, "it must be greater than 0");
    check(range >= Range::any || value >= 0, key, "it cannot be negative");
  }
  void read(const char* key, int64_t& value, Range) const {
    value = *fields_.integer(key, 0, int64_t{1} << 53);
  }
  void read(const char* key, bool& value, Range) const { value = *fields_.boolean(key); }
  void read(const char* key, Json& value, Range) const { value = *fields_.find(key); }
  void read(const char* key, std::string& value, Range) const { value = *fields_.text(key); }
  void read(const char* key, std::vector<std::string>& values, Range) const { values = fields_.texts(key); }
  void read(const char* key, std::vector<double>& values, Range range) const {
    values = fields_.numbers(key);
    for (const double value : values) {
      check(range != Range::amount || value >= 0, key, "each must be 0 or more");
      check(range != Range::positive || value > 0, key, "each must be greater than 0");
    }
  }
  void read(const char* key, std::vector<int64_t>& values, Range) const {
    for (const double value : fields_.numbers(key)) {
      check(value >= 0 && value < 1e15, key, "each must be a count");
      values.push_back(static_cast<int64_t>(value));
    }
  }
  void read(const char* key, nlohmann::ordered_map<std::string, double>& values, Range range) const {
    const FieldReader named(*fields_.object(key));
    for (const auto& [name, value] : named.fields_.json().items()) {
      if (named.fields_.find(name) != nullptr) named(name.c_str(), values[name], range);
    }
  }
  void read(const char* key, Settings& value, Range) const { value.json = fields_.object(key)->json(); }
  template <typename Value>
  void read(const char* key, std::optional<Value>& value, Range range) const {
    read(key, value.emplace(), range);
  }
  template <typename Section>
  void read(const char* key, std::vector<Section>& sections, Range) const {
    for (const Fields& item : fields_.objects(key)) keys(FieldReader(item), sections.emplace_back());
  }
  template <typename Value>
  void read(const char* key, Value& value, Range) const {
    if constexpr (std::is_enum_v<Value>) {
      value = *fields_.choice<Value>(key);
    } else {
      keys(FieldReader(*fields_.object(key)), value);
    }
  }

  Fields fields_;
};

/// Writes every key, with null for an empty optional, string or map.
class FieldWriter {
 public:
  explicit FieldWriter(Json& object) : object_(&object) {}

  template <typename Value>
  void operator()(const char* key, Value& value, Range range = Range::amount) const {
    Json json = written(value);
    if (range == Range::bytes && json.is_number()) json = std::llround(json.get<double>());
    (*object_)[key] = std::move(json);
  }
  template <typename Value>
  void required(const char* key, Value& value, Range range = Range::amount) const {
    (*this)(key, value, range);
  }
  void fingerprint(const char* key, const Fingerprint& value, int64_t) const {
    (*object_)[key] = fingerprint_json(value);
  }
  void check(bool, const char*, std::string_view) const {}

 private:
  static Json written(std::string& value) { return text_or_null(value); }
  static Json written(std::vector<std::string>& values) { return values; }
  static Json written(nlohmann::ordered_map<std::string, double>& values) {
    return values.empty() ? Json() : Json(values);
  }
  static Json written(Json& value) { return value; }
  static Json written(Settings& value) { return value.json; }
  template <typename Value>
  static Json written(std::optional<Value>& value) {
    return value ? written(*value) : Json();
  }
  template <typename Value>
  static Json written(std::vector<Value>& values) {
    Json list = Json::array();
    for (Value& value : values) list.push_back(written(value));
    return list;
  }
  template <typename Value>
  static Json written(Value& value) {
    Json json;
    if constexpr (std::is_enum_v<Value>) {
      json = name_of(value);
    } else if constexpr (std::is_arithmetic_v<Value>) {
      json = value;
    } else {
      keys(FieldWriter(json), value);
    }
    return json;
  }

  Json* object_;
};

}  // namespace accelbench::recorded
