#include "analysis/suite/secrets.hpp"

#include <unistd.h>

#include "util/text.hpp"

namespace accelbench::suite {

Secrets::Secrets(const Entry& entry) {
  masked_argv(entry.args, &values_);
  Strings settings{entry.url, entry.data};
  for (const auto& [name, value] : entry.variables) settings.push_back(fmt::format("{}={}", name, value));
  for (char** variable = environ; *variable != nullptr; ++variable) settings.emplace_back(*variable);
  masked_argv(settings, &values_);
  for (const std::string& value : Strings(values_)) {
    // Of USER:PASSWORD, a script may print the second part alone.
    if (contains(value, ":")) values_.push_back(value.substr(value.find(':') + 1));
  }
  // A shorter value occurs in ordinary output too, where the gaps would give it away and spoil the figures.
  constexpr size_t kShortest = 8;
  std::erase_if(values_, [](const std::string& value) { return value.size() < kShortest; });
  std::ranges::sort(values_, std::greater(), [](const std::string& value) { return value.size(); });
}

std::string Secrets::hide(std::string text) const {
  for (const std::string& value : values_) text = replaced(text, value, kMask);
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
      const std::optional<Strings> argv = column == "args" ? split_argv(text) : std::nullopt;
      // Arguments with no secret keep their own quoting.
      if (argv && masked_argv(*argv) == *argv) continue;
      std::string shown = argv ? quote_argv(masked_argv(*argv)) : masked(text);
      has_changed |= shown != text;
      text = std::move(shown);
    }
  }
  return has_changed;
}

}  // namespace accelbench::suite
