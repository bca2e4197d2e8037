// The samples on which two models disagree, cut to what a line can show.
#include <algorithm>

#include "analysis/compare/task_scores.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

constexpr size_t kSamplesShown = 3;
constexpr size_t kExcerptBytes = 160;
/// Shown before the first difference.
constexpr size_t kLeadBytes = 40;

/// C1 controls drive a terminal as C0's do, and the marks of direction reorder the rest of a line.
std::string without_controls(const std::string& text) {
  std::string safe = printable(replaced(replaced(text, "\n", "\\n"), "\t", "\\t"));
  for (int last = 0x80; last <= 0x9f; ++last)
    safe = replaced(safe, std::string{'\xc2', static_cast<char>(last)}, "?");
  for (int last = 0xa8; last <= 0xae; ++last)
    safe = replaced(safe, std::string{'\xe2', '\x80', static_cast<char>(last)}, "?");
  for (int last = 0xa6; last <= 0xa9; ++last)
    safe = replaced(safe, std::string{'\xe2', '\x81', static_cast<char>(last)}, "?");
  return safe;
}

std::string excerpt(const std::string& text, size_t from) {
  const auto character_at = [&](size_t at) {
    while (at < text.size() && (static_cast<unsigned char>(text[at]) & 0xc0) == 0x80) ++at;
    return std::min(at, text.size());
  };
  const size_t start = character_at(from);
  const size_t end = character_at(start + kExcerptBytes);
  if (text.empty()) return "(empty)";
  return fmt::format("{}{}{}", start > 0 ? "..." : "", without_controls(text.substr(start, end - start)),
                     end < text.size() ? "..." : "");
}

double chrf_of_sample(const scoring::ScoreFile& file, size_t sample) {
  const scoring::SampleStatistics& all =
      std::ranges::find(file.scores, "chrf", &scoring::Score::key)->statistics;
  const auto counts = std::span(all.values).subspan(sample * width_of(all.formula), width_of(all.formula));
  return scoring::SampleStatistics{all.formula, {counts.begin(), counts.end()}}.score();
}

DifferingSample shown_sample(const scoring::Sample& first, const scoring::Sample& second) {
  const size_t shared = std::ranges::mismatch(first.output, second.output).in1 - first.output.begin();
  const size_t from = shared + kLeadBytes > kExcerptBytes ? shared - kLeadBytes : 0;
  // Prompts tend to begin alike.
  return {first.row,
          excerpt(first.prompt, first.prompt.size() - std::min(first.prompt.size(), kExcerptBytes)),
          excerpt(first.reference, 0), excerpt(first.output, from), excerpt(second.output, from)};
}

}  // namespace

DifferingSamples differing_samples(const scoring::ScoreFile& reference, const scoring::ScoreFile& candidate) {
  std::vector<std::pair<double, size_t>> gains;
  for (size_t i = 0; i < reference.samples.size(); ++i) {
    if (reference.samples[i].output != candidate.samples.at(i).output)
      gains.emplace_back(chrf_of_sample(candidate, i) - chrf_of_sample(reference, i), i);
  }
  DifferingSamples found{std::ssize(gains), std::ssize(reference.samples)};
  std::ranges::sort(gains);
  gains.resize(std::min(gains.size(), kSamplesShown));
  for (const auto& [gain, i] : gains)
    found.worst.push_back(shown_sample(reference.samples[i], candidate.samples[i]));
  return found;
}

}  // namespace accelbench
