#include "util/fields.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench {

Fields::Fields(const Json& object, std::string source, std::string prefix)
    : object_(&object), source_(std::move(source)), prefix_(std::move(prefix)) {
  if (!object.is_object())
    throw BadInput(fmt::format("{}: expected a JSON object, found {}", source_, brief(object)));
}

const Json* Fields::find(const std::string& key) const {
  const auto found = object_->find(key);
  return found == object_->end() || found->is_null() ? nullptr : &*found;
}

const Json* Fields::typed(const std::string& key, bool (Json::*is_type)() const noexcept,
                          const char* type) const {
  const Json* value = find(key);
  if (value != nullptr && !(value->*is_type)()) refuse(key, fmt::format("it must be {}", type));
  return value;
}

std::optional<int64_t> Fields::integer(const std::string& key, int64_t least, int64_t most) const {
  const std::optional<double> value = number(key);
  if (!value) return std::nullopt;
  if (*value != std::floor(*value) || *value < static_cast<double>(least) ||
      *value > static_cast<double>(most)) {
    refuse(key, fmt::format("it must be a whole number from {} to {}", least, most));
  }
  return static_cast<int64_t>(*value);
}

std::optional<double> Fields::number(const std::string& key) const {
  const Json* value = typed(key, &Json::is_number, "a number");
  if (value == nullptr) return std::nullopt;
  if (!std::isfinite(value->get<double>())) refuse(key, "it must be a finite number");
  return value->get<double>();
}

std::optional<double> Fields::positive(const std::string& key) const {
  const std::optional<double> value = number(key);
  if (value && *value <= 0) refuse(key, "it must be greater than 0");
  return value;
}

std::optional<double> Fields::not_negative(const std::string& key) const {
  const std::optional<double> value = number(key);
  if (value && *value < 0) refuse(key, "it must be 0 or more");
  return value;
}

std::optional<bool> Fields::boolean(const std::string& key) const {
  const Json* value = typed(key, &Json::is_boolean, "true or false");
  return value == nullptr ? std::nullopt : std::optional(value->get<bool>());
}

std::optional<std::string> Fields::text(const std::string& key) const {
  const Json* value = typed(key, &Json::is_string, "a string");
  return value == nullptr ? std::nullopt : std::optional(value->get<std::string>());
}

std::optional<Fields> Fields::object(const std::string& key) const {
  return find(key) == nullptr ? std::nullopt : std::optional(part(key));
}

Fields Fields::part(const std::string& key) const {
  static const Json kEmpty = Json::object();
  const Json* value = typed(key, &Json::is_object, "an object");
  return {value == nullptr ? kEmpty : *value, source_, prefix_ + key + "."};
}

const Json* Fields::array(const std::string& key) const { return typed(key, &Json::is_array, "a list"); }

std::vector<Fields> Fields::objects(const std::string& key) const {
  std::vector<Fields> found;
  const Json* items = array(key);
  if (items == nullptr) return found;
  for (const Json& item : *items) {
    if (!item.is_object()) refuse(key, "it must be a list of objects");
    found.emplace_back(item, source_, fmt::format("{}{}[{}].", prefix_, key, found.size()));
  }
  return found;
}

std::vector<std::string> Fields::texts(const std::string& key) const {
  const Json* items = array(key);
  if (items == nullptr) return {};
  if (!std::ranges::all_of(*items, &Json::is_string)) refuse(key, "it must be a list of strings");
  return items->get<std::vector<std::string>>();
}

std::vector<double> Fields::numbers(const std::string& key) const {
  std::vector<double> found;
  const Json* items = array(key);
  if (items == nullptr) return found;
  for (const Json& item : *items) {
    if (!item.is_number() && !item.is_null())
      refuse(key, fmt::format("item {}, {}, is not a number", found.size(), brief(item)));
    found.push_back(item.is_null() ? std::numeric_limits<double>::quiet_NaN() : item.get<double>());
  }
  return found;
}

std::optional<size_t> Fields::index_among(const std::string& key,
                                          const std::vector<std::string>& names) const {
  const std::optional<std::string> word = text(key);
  if (!word) return std::nullopt;
  const auto found = std::ranges::find(names, *word);
  if (found == names.end())
    refuse(key, fmt::format("it must be one of {}.{}", join(names), suggestion(*word, names)));
  return found - names.begin();
}

void Fields::allow_only(const std::vector<std::string>& keys, std::string_view owner) const {
  for (const auto& [key, value] : object_->items()) {
    if (key == "description") continue;
    if (std::ranges::find(keys, key) == keys.end()) {
      const std::string nearest = suggestion(key, keys);
      refuse(key, fmt::format("it is not a key of {}.{}", owner,
                              nearest.empty() ? " The keys are " + join(keys) : nearest));
    }
    if (value.is_null()) refuse(key, "give it a value, or leave it out");
  }
}

void Fields::refuse(const std::string& key, std::string_view reason) const {
  const std::string value = object_->contains(key) ? brief(object_->at(key)) : "missing";
  throw BadInput(fmt::format("{}: {}{} is {}: {}", source_, prefix_, key, value, reason));
}

}  // namespace accelbench
