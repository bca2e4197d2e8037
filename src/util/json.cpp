#include "util/json.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "accelbench/error.hpp"
#include "util/input_file.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Stands for a bare NaN or Infinity while the text is parsed.
constexpr std::string_view kNotFinite = R"("\u0000NaN")";

/// The text with Python's non-finite words replaced, or nothing if it has none.
std::optional<std::string> replace_python_words(std::string_view text) {
  std::string replaced;
  size_t copied = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i) i += text[i] == '\\' ? 1 : 0;
    } else if (c == '/') {
      // A quote in a comment opens no string.
      const bool is_block = text.substr(i).starts_with("/*");
      i = std::min(is_block ? text.find("*/", i + 2) : text.find_first_of("\r\n", i), text.size());
      i += is_block ? 1 : 0;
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

/// Gives the parser's events to a reader, as add(value), open(), key(name) and close(is_object). It bounds
/// the nesting, since copying and printing a value recurse.
template <typename Reader>
class EventRelay {
 public:
  EventRelay(const std::string& source, Reader& reader) : source_(source), reader_(reader) {}

  void parse(std::string_view text) {
    const std::optional<std::string> replaced = replace_python_words(text);
    Json::sax_parse(replaced ? std::string_view(*replaced) : text, this, Json::input_format_t::json, true,
                    /*ignore_comments=*/true);
  }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) { return add(value); }
  bool number_float(double value, const std::string&) { return add(value); }
  bool string(const std::string& value) {
    static const std::string kMarker = Json::parse(kNotFinite);
    return value == kMarker ? add(std::numeric_limits<double>::quiet_NaN()) : add(value);
  }
  static bool binary(const Json::binary_t&) { return true; }
  bool key(const std::string& name) {
    reader_.key(name);
    return true;
  }
  bool start_array(size_t) { return open(); }
  bool end_array() { return close(false); }
  bool start_object(size_t) { return open(); }
  bool end_object() { return close(true); }
  bool parse_error(size_t, const std::string&, const Json::exception& error) {
    const std::string_view message = error.what();
    throw BadInput(
        fmt::format("{}: not valid JSON: {}", source_, message.substr(message.find("] ") + 2, 250)));
  }

 private:
  bool add(Json&& value) {
    reader_.add(std::move(value));
    return true;
  }
  bool open() {
    if (++depth_ > limits::kNesting) limits::refuse_count(source_, "the depth of nesting", limits::kNesting);
    reader_.open();
    return true;
  }
  bool close(bool is_object) {
    --depth_;
    reader_.close(is_object);
    return true;
  }

  const std::string& source_;
  Reader& reader_;
  size_t depth_ = 0;
};

struct VisitingReader {
  JsonVisitor& visitor;
  std::vector<std::string> keys;

  void add(const Json& value) { visitor.scalar(keys, value); }
  void open() { keys.emplace_back(); }
  void key(const std::string& name) { keys.back() = name; }
  void close(bool is_object) {
    keys.pop_back();
    if (is_object) visitor.object_end(keys);
  }
};

/// The library's own builder searches an ordered object for each new key, which takes quadratic time.
class TreeReader {
 public:
  TreeReader(const std::string& source, const JsonRules& rules) : source_(source), rules_(rules) {}

  Json take_tree() { return std::move(open_.front().values.front()); }

  void add(Json value) {
    Container& inner = open_.back();
    if (inner.places.empty()) return inner.values.push_back(std::move(value));
    inner.values[inner.next_place] = std::move(value);
  }
  void open() { open_.emplace_back(); }
  void key(const std::string& name) {
    if (name.size() > limits::kNameBytes)
      limits::refuse_bytes(source_, "the length of a key", limits::kNameBytes);
    Container& inner = open_.back();
    const auto [entry, is_new] = inner.places.emplace(name, inner.values.size());
    inner.next_place = entry->second;
    if (is_new) inner.values.emplace_back();
    if (!is_new && !rules_.allows_repeated_keys)
      throw BadInput(fmt::format("{}: the key {} is in one object twice", source_, brief(name)));
    if (inner.places.size() > rules_.most_keys)
      limits::refuse_count(source_, "the number of keys in an object", rules_.most_keys);
  }
  void close(bool is_object) {
    Json whole = is_object ? as_object(open_.back()) : Json(std::move(open_.back().values));
    open_.pop_back();
    add(std::move(whole));
  }

 private:
  struct Container {
    Json::array_t values;
    std::map<std::string, size_t> places;  ///< of an object's values, by key
    size_t next_place = 0;
  };

  static Json as_object(Container& container) {
    std::vector<const std::string*> names(container.values.size());
    for (const auto& [name, place] : container.places) names[place] = &name;
    Json::object_t members;
    members.reserve(names.size());
    for (size_t i = 0; i < names.size(); ++i) members.emplace_back(*names[i], std::move(container.values[i]));
    return members;
  }

  const std::string& source_;
  JsonRules rules_;
  std::vector<Container> open_ = std::vector<Container>(1);  ///< the first holds the document
};

}  // namespace

void visit_json(std::string_view text, const std::string& source, JsonVisitor& visitor) {
  VisitingReader reader{visitor};
  EventRelay(source, reader).parse(text);
}

Json parse_json(std::string_view text, const std::string& source, const JsonRules& rules) {
  if (text.size() > limits::kJsonBytes) limits::refuse_bytes(source, "its size", limits::kJsonBytes);
  if (trimmed(text).empty()) throw BadInput(source + ": it is empty");
  TreeReader reader(source, rules);
  EventRelay(source, reader).parse(text);
  return reader.take_tree();
}

Json read_json(const std::filesystem::path& path, const JsonRules& rules) {
  return parse_json(InputFile(path, limits::kJsonBytes).decode_text().bytes(), path.string(), rules);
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

}  // namespace accelbench
