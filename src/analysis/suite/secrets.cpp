#include "analysis/suite/secrets.hpp"

#include <unistd.h>

#include <algorithm>

#include "analysis/suite/masking.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

std::string masked_cell(const std::string& column, const std::string& text) {
  const std::optional<Words> words = column == "args" ? split_words(text) : std::nullopt;
  if (!words) return masked(text);
  const Words shown = masked_words(*words);
  return shown == *words ? text : quote_words(shown);
}

}  // namespace

Secrets::Secrets(const Entry& entry) {
  masked_words(entry.args, &values_);
  Words settings{entry.url, entry.data};
  for (const auto& [name, value] : entry.variables) settings.push_back(fmt::format("{}={}", name, value));
  for (char** variable = environ; *variable != nullptr; ++variable) settings.emplace_back(*variable);
  masked_words(settings, &values_);
  for (const std::string& value : Words(values_)) {
    // Of USER:PASSWORD, a script may print the second part alone.
    if (contains(value, ":")) values_.push_back(value.substr(value.find(':') + 1));
  }
  // A shorter value occurs in ordinary output too, where the gaps would give it away and spoil the figures.
  constexpr size_t kShortest = 8;
  std::erase_if(values_, [](const std::string& value) { return value.size() < kShortest; });
  std::ranges::sort(values_, std::greater(), [](const std::string& value) { return value.size(); });
}

std::string Secrets::hide(std::string text) const {
  for (const std::string& value : values_) {
    std::string shown;
    std::string_view rest = text;
    for (size_t at = 0; (at = find_text(rest, value)) != std::string_view::npos;) {
      shown.append(rest.substr(0, at)).append(kMask);
      rest.remove_prefix(at + value.size());
    }
    if (!shown.empty()) text = shown.append(rest);
  }
  return text;
}

size_t Secrets::unfinished(std::string_view text) const {
  size_t longest = 0;
  for (const std::string_view value : values_) {
    for (size_t size = std::min(value.size() - 1, text.size()); size > longest; --size) {
      if (text.ends_with(value.substr(0, size))) longest = size;
    }
  }
  return longest;
}

bool mask_rows(CsvTable& table) {
  bool has_changed = false;
  for (Row& row : table.rows) {
    for (auto& [column, text] : row) {
      if (text.empty()) continue;
      std::string shown = masked_cell(column, text);
      has_changed |= shown != text;
      text = std::move(shown);
    }
  }
  return has_changed;
}

}  // namespace accelbench::suite
