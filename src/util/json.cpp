#include "util/json.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>
#include <utf8cpp/utf8.h>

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

/// Not a number if `text` is malformed or past the range of a double.
Json number_in(std::string_view text) {
  if (const auto whole = parse_integer(text))
    return text[0] == '-' ? Json(*whole) : Json(static_cast<uint64_t>(*whole));
  const std::optional<double> real = parse_double(text);
  if (real && !std::isfinite(*real)) return std::numeric_limits<double>::quiet_NaN();
  // The rare ones: a number that rounds to 0, and an integer that only an unsigned type holds.
  return real && *real < 0x1p63 ? Json(*real) : Json::parse(text, nullptr, false);
}

/// Skips a BOM. RapidJSON ends a // comment only at a line feed, so a carriage return is taken as one.
struct TextStream : rapidjson::EncodedInputStream<rapidjson::UTF8<>, rapidjson::MemoryStream> {
  using EncodedInputStream::EncodedInputStream;

  char Take() {
    const char c = EncodedInputStream::Take();
    return c == '\r' ? '\n' : c;
  }
};

/// Gives the parser's events to a reader, as add(value), open(), key(name) and close(is_object). It bounds
/// the nesting, since parsing, copying and printing a value recurse.
template <typename Reader>
class EventRelay : public rapidjson::BaseReaderHandler<> {
 public:
  EventRelay(std::string_view text, const std::string& source, Reader& reader)
      : text_(text), source_(source), reader_(reader) {}

  void parse() {
    // Numbers come as strings because RapidJSON's own conversion is not always the nearest double.
    constexpr unsigned kFlags = rapidjson::kParseNanAndInfFlag | rapidjson::kParseCommentsFlag |
                                rapidjson::kParseNumbersAsStringsFlag;
    rapidjson::MemoryStream bytes(text_.data(), text_.size());
    TextStream stream(bytes);
    const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, *this);
    if (!result.IsError()) return;
    const std::string_view before = text_.substr(0, result.Offset());
    const char* cause = before.size() == text_.size() ? "The text ends too early."
                                                      : rapidjson::GetParseError_En(result.Code());
    throw BadInput(fmt::format("{}: not valid JSON at line {}, column {}. {}", source_,
                               1 + std::ranges::count(before, '\n'), before.size() - before.rfind('\n'),
                               fault_ == nullptr ? cause : fault_));
  }

  bool Null() { return add(nullptr); }
  bool Bool(bool value) { return add(value); }
  bool RawNumber(const char* start, unsigned size, bool) {
    Json value = number_in({start, size});
    return value.is_number() ? add(std::move(value)) : stop("The number is malformed or too large.");
  }
  bool String(const char* start, unsigned size, bool) {
    return is_text(start, size) && add(std::string_view(start, size));
  }
  bool Key(const char* start, unsigned size, bool) {
    reader_.key({start, size});
    return is_text(start, size);
  }
  bool StartArray() { return open(); }
  bool EndArray(unsigned) { return close(false); }
  bool StartObject() { return open(); }
  bool EndObject(unsigned) { return close(true); }

 private:
  bool stop(const char* fault) {
    fault_ = fault;
    return false;
  }
  bool is_text(const char* start, unsigned size) {
    return utf8::is_valid(start, start + size) || stop("The string is not valid UTF-8.");
  }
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

  std::string_view text_;
  const std::string& source_;
  Reader& reader_;
  size_t depth_ = 0;
  const char* fault_ = nullptr;
};

struct VisitingReader {
  JsonVisitor& visitor;
  std::vector<std::string> keys;

  void add(const Json& value) { visitor.scalar(keys, value); }
  void open() { keys.emplace_back(); }
  void key(std::string_view name) { keys.back() = name; }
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
  void key(std::string_view name) {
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
  EventRelay(text, source, reader).parse();
}

Json parse_json(std::string_view text, const std::string& source, const JsonRules& rules) {
  if (text.size() > limits::kJsonBytes) limits::refuse_bytes(source, "its size", limits::kJsonBytes);
  if (trimmed(text).empty()) throw BadInput(source + ": it is empty");
  TreeReader reader(source, rules);
  EventRelay(text, source, reader).parse();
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
