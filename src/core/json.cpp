#include "core/json.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "accelbench/error.hpp"
#include "core/input_file.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

constexpr int kDeepestNesting = 100;
/// Stands for a bare NaN or Infinity while the text is parsed.
constexpr std::string_view kNotFinite = R"("\u0000NaN")";

/// The text with Python's non-finite words replaced, or nothing if it has none. Also bounds the nesting,
/// since copying and printing a value recurse.
std::optional<std::string> replace_python_words(std::string_view text, const std::string& source) {
  std::string replaced;
  size_t copied = 0;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i) i += text[i] == '\\' ? 1 : 0;
    } else if (c == '[' || c == '{') {
      if (++depth > kDeepestNesting)
        throw BadInput(concat(source, ": nested more than ", kDeepestNesting, " deep"));
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == 'N' || c == 'I' || c == '-') {
      for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
        if (!text.substr(i).starts_with(word)) continue;
        replaced.append(text.substr(copied, i - copied)).append(kNotFinite);
        copied = i + word.size();
        i = copied - 1;
        break;
      }
    }
  }
  if (copied == 0) return std::nullopt;
  return replaced.append(text.substr(copied));
}

void restore_not_finite(Json& json, const Json& marker) {
  if (json == marker) json = std::numeric_limits<double>::quiet_NaN();
  if (!json.is_structured()) return;
  for (Json& child : json) restore_not_finite(child, marker);
}

[[noreturn]] void refuse_json(const std::string& source, std::string_view message) {
  throw BadInput(concat(source, ": not valid JSON: ", message.substr(message.find("] ") + 2, 250)));
}

/// The parser's events, as calls of a visitor.
class EventRelay {
 public:
  EventRelay(const std::string& source, JsonVisitor& visitor) : source_(source), visitor_(visitor) {}

  bool null() { return relay(nullptr); }
  bool boolean(bool value) { return relay(value); }
  bool number_integer(int64_t value) { return relay(value); }
  bool number_unsigned(uint64_t value) { return relay(value); }
  bool number_float(double value, const std::string&) { return relay(value); }
  bool string(const std::string& value) {
    static const std::string kMarker = Json::parse(kNotFinite);
    return value == kMarker ? relay(std::numeric_limits<double>::quiet_NaN()) : relay(value);
  }
  static bool binary(const Json::binary_t&) { return true; }
  bool key(const std::string& name) {
    keys_.back() = name;
    return true;
  }
  bool start_array(size_t) {
    keys_.emplace_back();
    return true;
  }
  bool end_array() {
    keys_.pop_back();
    return true;
  }
  bool start_object(size_t size) { return start_array(size); }
  bool end_object() {
    keys_.pop_back();
    visitor_.object_end(keys_);
    return true;
  }
  bool parse_error(size_t, const std::string&, const Json::exception& error) {
    refuse_json(source_, error.what());
  }

 private:
  bool relay(const Json& value) {
    visitor_.scalar(keys_, value);
    return true;
  }

  const std::string& source_;
  JsonVisitor& visitor_;

  std::vector<std::string> keys_;
};

}  // namespace

void visit_json(std::string_view text, const std::string& source, JsonVisitor& visitor) {
  const std::optional<std::string> replaced = replace_python_words(text, source);
  EventRelay relay(source, visitor);
  Json::sax_parse(replaced ? std::string_view(*replaced) : text, &relay, Json::input_format_t::json, true,
                  /*ignore_comments=*/true);
}

Json parse_json(std::string_view text, const std::string& source) {
  if (trimmed(text).empty()) throw BadInput(source + ": it is empty");
  const std::optional<std::string> replaced = replace_python_words(text, source);
  try {
    Json json =
        Json::parse(replaced ? std::string_view(*replaced) : text, nullptr, true, /*ignore_comments=*/true);
    if (replaced) restore_not_finite(json, Json::parse(kNotFinite));
    return json;
  } catch (const Json::exception& error) {
    refuse_json(source, error.what());
  }
}

Json read_json(const std::filesystem::path& path) {
  return parse_json(InputFile(path).decode_text().bytes(), path.string());
}

std::string dump_json(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string brief(const Json& json) {
  constexpr size_t kLongest = 80;
  if (json.is_number_float() && !std::isfinite(json.get<double>())) return "not finite";
  const std::string text = json.dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

Fields::Fields(const Json& object, std::string source, std::string prefix)
    : object_(&object), source_(std::move(source)), prefix_(std::move(prefix)) {
  if (!object.is_object()) throw BadInput(concat(source_, ": expected a JSON object, found ", brief(object)));
}

const Json* Fields::find(const std::string& key) const {
  const auto found = object_->find(key);
  return found == object_->end() || found->is_null() ? nullptr : &*found;
}

const Json* Fields::typed(const std::string& key, bool (Json::*is_type)() const noexcept,
                          const char* type) const {
  const Json* value = find(key);
  if (value != nullptr && !(value->*is_type)()) refuse(key, concat("it must be ", type));
  return value;
}

std::optional<int64_t> Fields::integer(const std::string& key, int64_t least, int64_t most) const {
  const std::optional<double> value = number(key);
  if (!value) return std::nullopt;
  if (*value != std::floor(*value) || *value < static_cast<double>(least) ||
      *value > static_cast<double>(most)) {
    refuse(key, concat("it must be a whole number from ", least, " to ", most));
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

std::optional<bool> Fields::boolean(const std::string& key) const {
  const Json* value = typed(key, &Json::is_boolean, "true or false");
  return value == nullptr ? std::nullopt : std::optional(value->get<bool>());
}

std::optional<std::string> Fields::text(const std::string& key) const {
  const Json* value = typed(key, &Json::is_string, "a string");
  return value == nullptr ? std::nullopt : std::optional(value->get<std::string>());
}

std::optional<Fields> Fields::object(const std::string& key) const {
  const Json* value = typed(key, &Json::is_object, "an object");
  return value == nullptr ? std::nullopt : std::optional(Fields(*value, source_, prefix_ + key + "."));
}

const Json* Fields::array(const std::string& key) const { return typed(key, &Json::is_array, "a list"); }

std::vector<Fields> Fields::objects(const std::string& key) const {
  std::vector<Fields> found;
  const Json* items = array(key);
  if (items == nullptr) return found;
  for (const Json& item : *items) {
    if (!item.is_object()) refuse(key, "it must be a list of objects");
    found.emplace_back(item, source_, concat(prefix_, key, "[", found.size(), "]."));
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
      refuse(key, concat("item ", found.size(), ", ", brief(item), ", is not a number"));
    found.push_back(item.is_null() ? std::numeric_limits<double>::quiet_NaN() : item.get<double>());
  }
  return found;
}

void Fields::refuse(const std::string& key, std::string_view reason) const {
  const std::string value = object_->contains(key) ? brief(object_->at(key)) : "missing";
  throw BadInput(concat(source_, ": ", prefix_, key, " is ", value, ": ", reason));
}

}  // namespace accelbench
