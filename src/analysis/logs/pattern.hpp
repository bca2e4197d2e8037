// Finding lines and numbers in a program's console output.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

namespace re2 {
class RE2;
}

namespace accelbench {

/// The number that `text` starts with, less any spaces and punctuation around it. A finite one that ends the
/// text may have been cut short, and gives nothing.
std::optional<double> leading_number(std::string_view text);

/// The digits that `text` starts with, whose thousands may be grouped by commas, as in "5,120".
std::optional<double> leading_rate(std::string_view text);

/// The number, from 1, of a `line` that is a part of `text`.
size_t line_number(std::string_view text, std::string_view line);

/// A regular expression, in RE2's syntax, for the label before a number. The number is no part of it, so no
/// pattern can overlook a NaN or an infinity.
class Pattern {
 public:
  /// Matches nothing.
  Pattern() = default;
  Pattern(const char* expression);
  /// For a text that has the marks of a regular expression.
  static Pattern plain(std::string_view text);

  bool empty() const { return expression_.empty(); }
  /// The text that follows the first match.
  std::optional<std::string_view> after(std::string_view text) const;
  std::optional<double> number_in(std::string_view text) const;

  /// Calls `take` with each line that has a match, and the part of it after the match. Both keep the line's
  /// ending, which shows that it is whole. A lone CR also ends a line.
  void for_each_line(std::string_view text,
                     const std::function<void(std::string_view line, std::string_view rest)>& take) const;

 private:
  std::string_view expression_;
  std::shared_ptr<const re2::RE2>
      regex_;  ///< null for plain text, which is found several times faster without
};

}  // namespace accelbench
