#include "analysis/suite/secret_names.hpp"

#include <algorithm>
#include <cctype>

#include "analysis/suite/words.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

/// "--hfToken2" and "HF_TOKEN" both give hf and token.
Words words_of_name(std::string_view name) {
  std::string spaced;
  unsigned char previous = ' ';
  for (const unsigned char c : name) {
    if (std::isupper(c) != 0 && std::islower(previous) != 0) spaced += ' ';
    spaced += std::isalpha(c) != 0 ? static_cast<char>(c) : ' ';
    previous = c;
  }
  return split_list(lowercase(spaced), ' ');
}

bool ends_with_any(std::string_view text, const Words& ends) {
  return std::ranges::any_of(ends, [&](const std::string& end) { return text.ends_with(end); });
}

}  // namespace

bool is_secret(std::string_view name, std::string_view value) {
  static const Words kAlways = split_list(
      "password passwd passphrase secret secrets credential credentials creds authorization cookie apikey "
      "apikeys accesskey accesskeyid secretkey privatekey connectionstring",
      ' ');
  static const Words kUsually = split_list("key auth pass pat sig signature bearer jwt", ' ');
  // Language models have tokens too, and their data has keys.
  static const Words kOrdinary = split_list(
      "bos eos eod eot pad unk sep cls mask stop start end special image max min num n per first last next "
      "new "
      "input output text json label prompt response column data dataset split sort group metric loss cache "
      "config model public forward backward",
      ' ');
  constexpr size_t kLongestCount = 7;

  const Words words = words_of_name(name);
  if (words.empty() || words.front() == "no" || value.empty()) return false;
  if (has_word({"true", "false", "none", "null"}, lowercase(value))) return false;
  if (ends_with_any(join(words, ""), kAlways)) return true;
  if (value.size() <= kLongestCount && parse_double(value)) return false;
  const std::string& last = words.back();
  if (last == "user") return contains(value, ":");
  if (last == "pwd") return words.size() > 1 || name.starts_with('-');
  if (words.size() > 1 && has_word(kOrdinary, words[words.size() - 2])) return false;
  return last.ends_with("token") || has_word(kUsually, last);
}

bool looks_like_token(std::string_view word) {
  static const Words kStarts =
      split_list("hf_ sk- ghp_ gho_ ghs_ ghu_ github_pat_ glpat- nvapi- xoxb- xoxp- AKIA", ' ');
  if (std::ranges::none_of(kStarts, [&](const std::string& start) { return word.starts_with(start); }))
    return false;
  size_t run = 0;
  return std::ranges::any_of(word, [&](unsigned char c) {
    run = std::isalnum(c) != 0 ? run + 1 : 0;
    return run >= kShortestTokenRun;
  });
}

}  // namespace accelbench::suite
