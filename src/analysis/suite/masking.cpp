// Finding secrets by the names that they are given, and by their shapes.
#include <re2/re2.h>

#include <cctype>

#include "analysis/suite/secrets.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

using Text = std::string_view;

/// Whether the value of an option, variable or key of that name is a token, key or password.
bool is_secret(Text name, Text value) {
  static const RE2 kCamelCase("([a-z])([A-Z])");
  static const RE2 kSeparator("[^A-Za-z]+");
  static const RE2 kAlways(
      "(password|passwd|passphrase|secrets?|credentials?|creds|authorization|cookie|apikeys?|accesskey(id)?|"
      "secretkey|privatekey|connectionstring)$");
  static const RE2 kUsually(R"((token|\b(key|auth|pass|pat|sig|signature|bearer|jwt))$)");
  // Language models have tokens too, and their data has keys.
  static const RE2 kOrdinary(
      R"(\b(bos|eos|eod|eot|pad|unk|sep|cls|mask|stop|start|end|special|image|max|min|num|n|per|first|last|)"
      "next|new|input|output|text|json|label|prompt|response|column|data|dataset|split|sort|group|metric|"
      "loss|cache|config|model|public|forward|backward) [a-z]+$");
  constexpr size_t kLongestCount = 7;

  // "--hfToken2" and "HF_TOKEN" both give "hf token".
  std::string words(name);
  RE2::GlobalReplace(&words, kCamelCase, R"(\1 \2)");
  RE2::GlobalReplace(&words, kSeparator, " ");
  words = lowercase(trimmed(words));
  if (words.starts_with("no ") || has_item({"", "true", "false", "none", "null"}, lowercase(value)))
    return false;
  if (RE2::PartialMatch(replaced(words, " ", ""), kAlways)) return true;
  if (value.size() <= kLongestCount && parse_double(value)) return false;
  const std::string last = words.substr(words.rfind(' ') + 1);
  if (last == "user") return contains(value, ":");
  if (last == "pwd") return words != last || name.starts_with('-');
  return RE2::PartialMatch(words, kUsually) && !RE2::PartialMatch(words, kOrdinary);
}

/// A well-known service's. No name, such as hf_llama_finetune, has so long a run of letters and digits.
bool looks_like_token(Text name) {
  static const RE2 kToken(
      "(hf_|sk-|gh[posu]_|github_pat_|glpat-|nvapi-|xox[bp]-|AKIA).*[[:alnum:]]{20}.*|AKIA[[:alnum:]]{16}.*");
  return RE2::FullMatch(name, kToken);
}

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
  if (has_item({"bearer", "basic", "token"}, lowercase(scheme)) && is_header)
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

std::string masked(std::string_view text, Strings* found) {
  constexpr size_t kShortestToken = 20;
  // Most cells of a table are short words and numbers.
  if (text.find_first_of("=: ") == Text::npos && text.size() < kShortestToken) return std::string(text);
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

Strings masked_argv(Strings argv, Strings* found) {
  std::string option;
  for (std::string& argument : argv) {
    const std::string name(leading_name(argument));
    const bool is_value = !option.empty() && !argument.starts_with("--") && is_secret(option, argument);
    const size_t start = is_value ? 0 : name.size() + 1;
    option = !is_value && name == argument && name.starts_with('-') ? name : "";
    if (is_value || (argument.starts_with(name + "=") && is_secret(name, argument.substr(start)))) {
      if (found != nullptr) found->push_back(argument.substr(start));
      argument.replace(start, std::string::npos, kMask);
    } else {
      argument = masked(argument, found);
    }
  }
  return argv;
}

}  // namespace accelbench::suite
