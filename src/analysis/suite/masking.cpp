#include "analysis/suite/masking.hpp"

#include <algorithm>
#include <cctype>

#include "analysis/suite/secret_names.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

using Text = std::string_view;

Text up_to_any(Text text, Text ends) { return text.substr(0, text.find_first_of(ends)); }
Text after_any(Text text, Text skipped) {
  return text.substr(std::min(text.find_first_not_of(skipped), text.size()));
}

Text leading_name(Text text) {
  const auto is_part = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  return text.substr(0, std::ranges::find_if_not(text, is_part) - text.begin());
}

/// `address` is what follows "://".
Text url_credentials(Text address) {
  constexpr size_t kLongest = 4096;
  address = up_to_any(address.substr(0, kLongest), " \t\r\n\"");
  const Text authority = up_to_any(address, "/?#");
  size_t end = authority.rfind('@');
  // A colon with no port after it starts a password that holds one of those characters.
  if (const size_t colon = authority.rfind(':');
      end == Text::npos && colon != Text::npos && !parse_integer(authority.substr(colon + 1)))
    end = address.find('@');
  return end == Text::npos ? Text() : address.substr(0, end);
}

/// The value that the text after a name gives it, if the name may be a secret's.
Text value_after(Text name, Text rest) {
  const Text unquoted = after_any(rest, "\\\"'");
  const std::string lower = lowercase(name);
  const bool is_header = lower == "authorization" || lower.starts_with("x-") || lower == "private-token";
  if (rest.starts_with('=')) {
    rest.remove_prefix(1);
  } else if (unquoted.starts_with(':') && (is_header || unquoted.size() < rest.size())) {
    rest = after_any(unquoted.substr(1), " ");
  } else if ((name.starts_with('-') || name == "Bearer") && rest.starts_with(' ')) {
    rest = after_any(rest, " ");
    if (rest.starts_with("--")) return {};
  } else {
    return {};
  }
  if (!is_secret(name, "any:value")) return {};  // or each name in a long line would be read to its end
  if (rest.starts_with("\\\"")) return up_to_any(rest.substr(2), "\\");
  if (rest.starts_with('"') || rest.starts_with('\'')) return up_to_any(rest.substr(1), rest.substr(0, 1));
  const Text scheme = leading_name(rest);
  if (has_word({"bearer", "basic", "token"}, lowercase(scheme)) && is_header)
    rest = after_any(rest.substr(scheme.size()), " ");
  constexpr size_t kLongest = 8192;
  return up_to_any(rest.substr(0, kLongest), " \t\r\n\"'\\&");
}

/// The secret that the name at the start of `text` is, or introduces.
Text secret_at(Text text, Text name) {
  if (name.empty()) return text.starts_with("://") ? url_credentials(text.substr(3)) : Text();
  if (looks_like_token(name)) return name;
  const Text value = value_after(name, text.substr(name.size()));
  return !value.empty() && is_secret(name, value) ? value : Text();
}

}  // namespace

std::string masked(std::string_view text, Words* found) {
  // Most cells of a table are short words and numbers.
  if (text.find_first_of("=: ") == Text::npos && text.size() < kShortestTokenRun) return std::string(text);
  std::string shown;
  while (!text.empty()) {
    const Text name = leading_name(text);
    const Text secret = secret_at(text, name);
    const size_t kept = secret.empty() ? std::max<size_t>(name.size(), 1) : secret.data() - text.data();
    shown.append(text.substr(0, kept)).append(secret.empty() ? "" : kMask);
    if (found != nullptr && !secret.empty()) found->emplace_back(secret);
    text.remove_prefix(kept + secret.size());
  }
  return shown;
}

Words masked_words(Words words, Words* found) {
  std::string option;
  for (std::string& word : words) {
    const std::string name(leading_name(word));
    const bool is_value = !word.starts_with("--") && is_secret(option, word);
    const size_t start = is_value ? 0 : name.size() + 1;
    option = !is_value && name == word && name.starts_with('-') ? name : "";
    if (is_value || (word.starts_with(name + "=") && is_secret(name, word.substr(start)))) {
      if (found != nullptr) found->push_back(word.substr(start));
      word.replace(start, std::string::npos, kMask);
    } else {
      word = masked(word, found);
    }
  }
  return words;
}

}  // namespace accelbench::suite
