#include "analysis/report/plain_words.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "util/text.hpp"

namespace accelbench::report {
namespace {

/// Patterns and what replaces them, in this order. Stored files hold the wording of every release.
constexpr std::pair<const char*, const char*> kOptionWords[] = {
    {R"((?:time more|raise) --(?:replicates or --)?(?:steps|replicates))", "time more steps"},
    {"raise --warmup", "warm up for longer"},
    {"more --steps", "more steps"},
    {R"(,? as --baseline FILE\.\.\. --candidate FILE\.\.\.)", ""},
    {"no --max-slowdown was given", "no limit was set on the slowdown"},
    {"--strict would not pass", "the strict checks would not pass"},
    {"--steps asks for", "the comparison asks for"},
    {R"((?:with )?--inject-fault ("?[a-z]))", "with the injected fault \\1"},
    {R"(--seq-len (\d+))", "\\1 tokens"},
    {R"(--(attention|precision) ([a-z][\w-]*))", "\\2 \\1"},
    {"--engine transformers", "the Transformers engine"},
    {"--tune is", "the tuning of GEMMs is"},
    {"needs --bleu-tokeniser", "needs the tokeniser"},
    {"convergence ignores --warmup and --replicates.*",
     "a convergence run has no untimed steps or replicates"},
    {R"(((?:its )?)--mfu\b)", "\\1--MFU"},
    // Asides and advice.
    {R"( \((?:[^()]* )?--[a-zA-Z][^()]*\))", ""},
    {R"((?:[;.]|, or) (?i:add|choose|give|judge|keep|leave|lower|name|pass|raise|run|set|time|to|try|use))"
     R"( (?:[^;.]|\.\S)*--[a-zA-Z](?:[^;.]|\.\S)*)",
     ""},
    {R"((^|[ (])--timeout\b)", "\\1the time limit"},
    {R"(\b(its|the) --([a-zA-Z][\w-]*))", "\\1 \\2 setting"},
    {R"((^|[ (`'])--([a-zA-Z][\w-]*))", "\\1the \\2 setting"}};

void reword_options(std::string& message) {
  static const std::deque<RE2> kPatterns = [] {
    std::deque<RE2> patterns;
    for (const auto& [pattern, words] : kOptionWords) patterns.emplace_back(pattern, RE2::Latin1);
    return patterns;
  }();
  for (size_t i = 0; i < kPatterns.size() && contains(message, "--"); ++i)
    RE2::GlobalReplace(&message, kPatterns[i], kOptionWords[i].second);
}

/// `rest` follows the word. A key that is not ours still shows by its two values, its quotes, or "differ in".
std::string plain_word(std::string_view before, std::string_view word, std::string_view rest) {
  static const RE2 kTwoValues(R"(^ \([^()]* against )", RE2::Latin1);
  static const RE2 kLongFigure(R"(-?\d+\.\d{9,}|\d(\.\d+)?e\+0\d)");
  if (RE2::FullMatch(word, kLongFigure)) {
    const double value = parse_double(word).value_or(0);
    return std::abs(value) < 1000 ? significant(value, 6) : human_rate(value);
  }
  const bool is_key = is_our_key(word) || rest.starts_with("\":") || before.ends_with("differ in ") ||
                      RE2::PartialMatch(rest, kTwoValues);
  return is_key ? plain_key(word) : std::string(word);
}

/// Each of the `own` words that `text` holds is left as it is, and the rest is reworded.
std::string reworded_around(const std::string& text, std::span<const std::string> own) {
  if (own.empty()) return plain_words(text);
  const std::string& kept = own.front();
  std::string result;
  size_t done = 0;
  for (size_t at = text.find(kept); at != std::string::npos; at = text.find(kept, done)) {
    result += reworded_around(text.substr(done, at - done), own.subspan(1)) + kept;
    done = at + kept.size();
  }
  return result + reworded_around(text.substr(done), own.subspan(1));
}

void reword_all(Json& json, const std::vector<std::string>& own) {
  if (json.is_string()) {
    const auto& text = json.get_ref<const std::string&>();
    if (plain_words(text) == text) return;
    std::vector<std::string> held;
    std::ranges::copy_if(own, std::back_inserter(held),
                         [&](const auto& name) { return contains(text, name); });
    json = reworded_around(text, held);
  }
  if (!json.is_structured() || json.contains("is_verbatim")) return;
  for (Json& part : json) reword_all(part, own);
}

}  // namespace

std::string plain_words(std::string message) {
  static const RE2 kMayChange(R"(--|_|[a-z]\.[a-z]|\.\d{9}|\de\+0| against |differ in |":)", RE2::Latin1);
  static const RE2 kWord(R"(([\w\x80-\xff/-]+(?:[.+][\w\x80-\xff/-]+)*))", RE2::Latin1);
  static const RE2 kNull(R"((\(|against )null( against|\)))", RE2::Latin1);
  static const RE2 kFirstMember(R"re(\{"([^"]*)":)re", RE2::Latin1);
  static const RE2 kNextMember(R"re(,"([^"]*)":)re", RE2::Latin1);
  static const RE2 kFault(R"(execution\.injected_fault is ([^,]*), and a run with an injected fault)");
  if (!RE2::PartialMatch(message, kMayChange)) return message;
  reword_options(message);
  RE2::GlobalReplace(&message, kNull, "\\1none\\2");
  RE2::GlobalReplace(&message, kFault, "it has the injected fault \\1, and so");
  std::string plain;
  const char* done = message.data();
  for (re2::StringPiece rest = message, word; RE2::FindAndConsume(&rest, kWord, &word); done = rest.data()) {
    plain.append(done, word.data());
    plain += plain_word(plain, {word.data(), word.size()}, {rest.data(), rest.size()});
  }
  plain.append(message, done - message.data());
  RE2::GlobalReplace(&plain, kFirstMember, "{\\1 ");
  RE2::GlobalReplace(&plain, kNextMember, ", \\1 ");
  return plain;
}

void put_in_plain_words(Json& page, std::vector<std::string> own) {
  std::erase_if(own, [](const std::string& name) { return plain_words(name) == name; });
  std::ranges::sort(own, std::greater(), &std::string::size);
  reword_all(page, own);
}

}  // namespace accelbench::report
