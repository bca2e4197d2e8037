#include "analysis/phrasing.hpp"

#include <cmath>

#include "util/text.hpp"

namespace accelbench {

std::string figure_text(double value) {
  const int decimals = value > 1e-9 && value < 1 ? 2 - static_cast<int>(std::floor(std::log10(value))) : 2;
  const std::string plain = fixed(value, decimals);
  const size_t point = plain.find('.');
  const std::optional<int64_t> whole = parse_integer(plain.substr(0, point));
  return whole ? grouped(*whole) + plain.substr(point) : significant(value, 3);
}

std::string dollar_text(double dollars) {
  std::string figure = figure_text(std::abs(dollars));
  while (figure.starts_with("0.") && figure.size() > 4 && figure.ends_with('0')) figure.pop_back();
  return (dollars < 0 ? "-$" : "$") + (figure == "1.000" ? "1.00" : figure);
}

std::string round_dollar_text(double dollars) {
  if (std::abs(dollars) < 100) return dollar_text(dollars);
  std::string text = dollar_text(std::round(dollars));
  if (text.ends_with(".00")) text.resize(text.size() - 3);
  return text;
}

std::string counted(size_t count, const std::string& noun) {
  return fmt::format("{} {}{}", grouped(static_cast<int64_t>(count)), noun, count == 1 ? "" : "s");
}

std::string markdown_text(const std::string& text) {
  std::string escaped;
  for (const char c : valid_utf8(printable(text))) {
    if (c == '<' || c == '>' || c == '&') {
      escaped += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
      continue;
    }
    if (std::string_view("\\`*_[]|#~!$").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c == '\n' ? ' ' : c;
    // A zero-width space keeps a mention or a bare address from becoming a link.
    if (c == '@' || escaped.ends_with(":/") || escaped.ends_with("www")) escaped += "&#8203;";
  }
  return escaped;
}

}  // namespace accelbench
