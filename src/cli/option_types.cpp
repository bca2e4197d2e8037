#include "cli/option_types.hpp"

#include <cmath>
#include <map>

namespace accelbench {
namespace {

/// `accepts` sees only finite numbers.
OptionType<double> number_type(std::string requirement, const std::function<bool(double)>& accepts) {
  return {{"X"}, std::move(requirement), [accepts](const std::string& word) {
            const std::optional<double> value = parse_double(word);
            return value && std::isfinite(*value) && accepts(*value) ? value : std::nullopt;
          }};
}

OptionType<double> fraction_type(bool allows_zero) {
  return {{"FRACTION"},
          fmt::format("a fraction {}below 1, such as 0.05, or a percentage, such as 5%",
                      allows_zero ? "" : "above 0 and "),
          [allows_zero](const std::string& word) {
            const double value = word.ends_with('%')
                                     ? parse_double(word.substr(0, word.size() - 1)).value_or(NAN) / 100
                                     : parse_double(word).value_or(NAN);
            return (value > 0 && value < 1) || (allows_zero && value == 0) ? std::optional(value)
                                                                           : std::nullopt;
          }};
}

}  // namespace

OptionType<bool> boolean() {
  return {{}, "true or false", nullptr, {{"true", true}, {"1", true}, {"false", false}, {"0", false}}};
}

OptionType<int64_t> whole_number(int64_t least, int64_t most, OptionType<int64_t>::Names names) {
  ValueSyntax syntax{"N"};
  for (const auto& name : names) syntax.words.push_back(name.first);
  const auto parse = [least, most](const std::string& word) {
    std::optional<int64_t> value = parse_integer(word);
    // Python writes some whole numbers as 500.0 or 1e3.
    const double real = parse_double(word).value_or(NAN);
    if (!value && real == std::floor(real) && std::abs(real) < 1e15) value = static_cast<int64_t>(real);
    return value && *value >= least && *value <= most ? value : std::nullopt;
  };
  const std::string named = names.empty() ? "" : join(syntax.words) + " or ";
  return {syntax, fmt::format("{}a whole number from {} to {}", named, least, most), parse, std::move(names)};
}

OptionType<double> number_between(double least, double most) {
  return number_type(fmt::format("a number from {:.0f} to {:.0f}", least, most),
                     [=](double value) { return value >= least && value <= most; });
}

OptionType<double> non_negative_number() {
  return number_type("a number, 0 or more", [](double value) { return value >= 0; });
}

OptionType<double> positive_number() {
  return number_type("a number above 0", [](double value) { return value > 0; });
}

OptionType<double> fraction() { return fraction_type(/*allows_zero=*/true); }

OptionType<double> positive_fraction() { return fraction_type(/*allows_zero=*/false); }

OptionType<double> duration() {
  return {{"TIME"}, "a time of up to 720h, such as 90s, 30m or 2h", [](const std::string& word) {
            const std::map<char, double> units{{'s', 1}, {'m', 60}, {'h', 3600}};
            const auto unit = word.empty() ? units.end() : units.find(word.back());
            const double seconds =
                unit == units.end()
                    ? parse_double(word).value_or(NAN)
                    : parse_double(word.substr(0, word.size() - 1)).value_or(NAN) * unit->second;
            return seconds > 0 && seconds <= 720 * 3600 ? std::optional(seconds) : std::nullopt;
          }};
}

std::vector<std::string> comma_items(std::string_view text) {
  std::vector<std::string> items;
  for (size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(',', start), text.size());
    if (items.emplace_back(trimmed(text.substr(start, end - start))).empty())
      throw BadInput("it needs a value, and one on each side of a comma");
  }
  return items;
}

OptionType<std::string> text(ValueSyntax syntax) {
  return {std::move(syntax), "", [](const std::string& word) { return std::optional(word); }};
}

}  // namespace accelbench
