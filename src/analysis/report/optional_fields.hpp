// Readers for the parts of a file that may be missing. Each throws BadInput for one that is malformed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "core/statistics.hpp"

namespace accelbench::report {

/// The object under `key`, or an empty one.
inline Fields part_of(const Fields& fields, const std::string& key) {
  static const Json kNothing = Json::object();
  return fields.object(key).value_or(Fields(kNothing, ""));
}

inline std::optional<double> amount(const Fields& fields, const std::string& key) {
  const std::optional<double> value = fields.number(key);
  if (value && *value < 0) fields.refuse(key, "it cannot be negative");
  return value;
}

inline std::optional<Interval> interval_under(const Fields& fields, const std::string& key) {
  const std::optional<Fields> ends = fields.object(key);
  if (!ends) return std::nullopt;
  const Interval interval{ends->required("low", ends->number("low")),
                          ends->required("high", ends->number("high"))};
  if (interval.high < interval.low) ends->refuse("high", "it cannot be less than low");
  return interval;
}

inline std::vector<std::string> sentences(const Fields& fields, const std::string& key) {
  const Json* items = fields.array(key);
  if (items == nullptr) return {};
  std::vector<std::string> found;
  for (const Json& item : *items) {
    if (!item.is_string()) fields.refuse(key, "it must be a list of strings");
    found.push_back(item.get<std::string>());
  }
  return found;
}

}  // namespace accelbench::report
