// The scores of generated text. sacrebleu counted the n-grams of BLEU and chrF.
#include <algorithm>

#include "analysis/scoring/score_file.hpp"
#include "util/digest.hpp"
#include "util/text.hpp"

namespace accelbench::scoring {
namespace {

bool is_word_character(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }

/// As rouge-score splits a text. Python's lower() also makes ASCII of the Kelvin sign and the dotted I.
std::vector<uint64_t> rouge_words(const std::string& text) {
  const std::string lower = lowercase(replaced(replaced(text, "\u212a", "k"), "\u0130", "i "));
  std::vector<uint64_t> words;
  for (auto start = lower.begin();
       (start = std::find_if(start, lower.end(), is_word_character)) != lower.end();) {
    const auto end = std::find_if_not(start, lower.end(), is_word_character);
    words.push_back(hash_text({start, end}));
    start = end;
  }
  return words;
}

double rouge_l(const std::string& reference, const std::string& output) {
  const std::vector<uint64_t> wanted = rouge_words(reference);
  const std::vector<uint64_t> given = rouge_words(output);
  if (wanted.empty() || given.empty()) return 0;
  std::vector<size_t> common(given.size() + 1);
  for (const uint64_t word : wanted) {
    size_t diagonal = 0;
    for (size_t i = 0; i < given.size(); ++i) {
      const size_t longest = word == given[i] ? diagonal + 1 : std::max(common[i], common[i + 1]);
      diagonal = common[i + 1];
      common[i + 1] = longest;
    }
  }
  return 2 * static_cast<double>(common.back()) / static_cast<double>(wanted.size() + given.size());
}

void add_counts(const Fields& statistics, Score& score) {
  const std::vector<double> counts = statistics.numbers(score.key);
  const size_t width = width_of(score.statistics.formula);
  if (counts.size() != width || !std::ranges::all_of(counts, [](double n) { return n >= 0 && n < 1e12; }))
    statistics.refuse(score.key, fmt::format("it must be a list of {} counts", width));
  score.statistics.values.insert(score.statistics.values.end(), counts.begin(), counts.end());
}

void add_value(double value, Score& score) {
  score.statistics.values.insert(score.statistics.values.end(), {value, 1});
}

}  // namespace

std::vector<Score> score_samples(const std::vector<Fields>& samples) {
  Score bleu{.key = "bleu", .name = "BLEU", .statistics = {Formula::bleu}};
  Score chrf{.key = "chrf", .name = "chrF", .statistics = {Formula::chrf}};
  Score rouge{.key = "rouge_l", .name = "ROUGE-L"};
  Score exact{.key = "exact_match", .name = "Exact match"};
  int64_t latin_lead = 0;
  for (const Fields& sample : samples) {
    const std::string reference = sample.required("reference", sample.text("reference"));
    const std::string output = sample.required("output", sample.text("output"));
    add_counts(sample.part("statistics"), bleu);
    add_counts(sample.part("statistics"), chrf);
    add_value(rouge_l(reference, output), rouge);
    add_value(trimmed(reference) == trimmed(output) ? 1 : 0, exact);
    for (const char c : lowercase(reference))
      latin_lead += int{is_word_character(c)} - int{static_cast<unsigned char>(c) >= 0xc0};
  }
  if (latin_lead <= 0)
    rouge.blind_spot = "it reads only a to z and digits, and the references are mostly other characters";
  std::vector scores{std::move(bleu), std::move(chrf), std::move(rouge), std::move(exact)};
  for (Score& score : scores) {
    score.set_scale(score.key);
    score.value = score.statistics.score();
    score.samples = std::ssize(samples);
  }
  return scores;
}

}  // namespace accelbench::scoring
