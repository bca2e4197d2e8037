#include "analysis/logs/pattern.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <stdexcept>

#include "util/csv_number.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// "nan" for "nan,", "'nan'" or "tensor(nan)". A comma between digits stays, so "1,000" is not taken for 1.
std::string_view without_punctuation(std::string_view word) {
  if (word.starts_with("tensor(")) word.remove_prefix(word.find('('));
  word.remove_prefix(std::min(word.find_first_not_of("([#'\""), word.size()));
  const size_t end = std::min(word.find_first_of(",;:)]}'\""), word.size());
  if (end + 1 < word.size() && std::isdigit(static_cast<unsigned char>(word[end + 1])) != 0) return word;
  return word.substr(0, word.substr(0, end).ends_with('.') ? end - 1 : end);
}

}  // namespace

std::optional<double> leading_number(std::string_view text) {
  const auto start = std::ranges::find_if(text, [](char c) { return c != ' ' && c != '\t'; });
  // A colour code starts with a control character.
  const auto ends_word = [](unsigned char c) { return c <= ' ' || c == '|' || c == '/'; };
  const std::string_view word(start, std::find_if(start, text.end(), ends_word));
  if (word.empty()) return std::nullopt;
  const std::optional<double> number = parse_double(word);
  if (!number) return parse_double(without_punctuation(word));
  return word.end() == text.end() && std::isfinite(*number) ? std::nullopt : number;
}

std::optional<double> leading_rate(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  std::string_view digits = text.substr(0, text.find_first_not_of("0123456789,.eE+-"));
  if (digits.ends_with(',')) digits.remove_suffix(1);
  return csv::parse_count(digits, '.');
}

size_t line_number(std::string_view text, std::string_view line) {
  return 1 +
         std::ranges::count(text.substr(0, line.data() - text.data()), contains(text, "\n") ? '\n' : '\r');
}

Pattern::Pattern(const char* expression) : expression_(expression) {
  if (expression_.find_first_of(R"(\.[]{}()*+?|^$)") == std::string_view::npos) return;
  RE2::Options options(RE2::Latin1);  // a log need not be valid UTF-8
  options.set_never_nl(true);
  regex_ = std::make_shared<const RE2>(fmt::format("(?m){}", expression), options);
  if (!regex_->ok()) throw std::logic_error(regex_->error());
}

Pattern Pattern::plain(std::string_view text) {
  Pattern pattern;
  pattern.expression_ = text;
  return pattern;
}

std::optional<std::string_view> Pattern::after(std::string_view text) const {
  if (empty()) return std::nullopt;
  if (!regex_) {
    const size_t at = find_text(text, expression_);
    return at == std::string_view::npos ? std::nullopt : std::optional(text.substr(at + expression_.size()));
  }
  re2::StringPiece rest(text.data(), text.size());
  return RE2::FindAndConsume(&rest, *regex_) ? std::optional(text.substr(text.size() - rest.size()))
                                             : std::nullopt;
}

std::optional<double> Pattern::number_in(std::string_view text) const {
  const std::optional<std::string_view> rest = after(text);
  return rest ? leading_number(*rest) : std::nullopt;
}

void Pattern::for_each_line(std::string_view text,
                            const std::function<void(std::string_view, std::string_view)>& take) const {
  size_t line_feed = 0;  // remembered, since a text whose lines end in CR may have none
  for (size_t from = 0; from < text.size();) {
    const std::optional<std::string_view> rest = after(text.substr(from));
    if (!rest) return;
    const size_t at = text.size() - rest->size();
    size_t start = at;
    while (start > from && text[start - 1] != '\n' && text[start - 1] != '\r') --start;
    if (line_feed <= at) line_feed = std::min(text.find('\n', at), text.size());
    from = 1 + std::min(text.substr(0, line_feed).find('\r', at), line_feed);
    take(text.substr(start, from - start), text.substr(at, from - at));
  }
}

}  // namespace accelbench
