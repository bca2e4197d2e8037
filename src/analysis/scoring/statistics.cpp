#include "analysis/scoring/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <random>

namespace accelbench::scoring {
namespace {

constexpr size_t kWordOrders = 4;
constexpr size_t kCharacterOrders = 6;
constexpr size_t kResamples = 2000;

using Sums = std::array<double, 3 * kCharacterOrders>;

double bleu_of(const Sums& sums) {
  const double length = sums[0];
  const double reference_length = sums[1];
  if (sums[2] == 0) return 0;
  double log_precisions = 0;
  double smoothed = 1;
  for (size_t order = 0; order < kWordOrders; ++order) {
    const double matches = sums[2 + order];
    const double ngrams = sums[2 + kWordOrders + order];
    if (ngrams == 0) return 0;
    if (matches == 0) smoothed /= 2;
    log_precisions += std::log((matches == 0 ? smoothed : matches) / ngrams);
  }
  const double log_brevity = length < reference_length ? 1 - reference_length / length : 0;
  return 100 * std::exp(log_brevity + log_precisions / kWordOrders);
}

double chrf_of(const Sums& sums) {
  constexpr double kRecallWeight = 4;
  double precision = 0;
  double recall = 0;
  double orders = 0;
  for (size_t at = 0; at < sums.size(); at += 3) {
    if (sums[at] == 0 || sums[at + 1] == 0) continue;
    precision += sums[at + 2] / sums[at];
    recall += sums[at + 2] / sums[at + 1];
    ++orders;
  }
  if (precision == 0) return 0;
  return 100 * (1 + kRecallWeight) * precision * recall / (kRecallWeight * precision + recall) / orders;
}

/// Each sample counts as often as `draws` says.
double score_of(const SampleStatistics& statistics, const std::vector<double>& draws) {
  const size_t width = width_of(statistics.formula);
  Sums sums{};
  for (size_t sample = 0; sample < draws.size(); ++sample) {
    for (size_t i = 0; i < width; ++i) sums[i] += draws[sample] * statistics.values[sample * width + i];
  }
  if (statistics.formula == Formula::bleu) return bleu_of(sums);
  if (statistics.formula == Formula::chrf) return chrf_of(sums);
  const double ratio = sums[0] / sums[1];
  if (statistics.formula == Formula::mean) return ratio;
  return statistics.formula == Formula::perplexity ? std::exp(-ratio) : -ratio / std::numbers::ln2;
}

}  // namespace

size_t width_of(Formula formula) {
  return formula == Formula::bleu ? 2 + 2 * kWordOrders : formula == Formula::chrf ? 3 * kCharacterOrders : 2;
}

double SampleStatistics::score() const { return score_of(*this, std::vector<double>(samples(), 1)); }

bool SampleStatistics::give(double stated) const {
  return std::abs(score() - stated) <= 1e-9 * std::max(1.0, std::abs(stated));
}

std::optional<Interval> paired_bootstrap(const SampleStatistics& reference,
                                         const SampleStatistics& candidate) {
  const size_t samples = reference.samples();
  // The standard fixes this engine's numbers, but not those of its distributions.
  std::mt19937 random(1);
  std::vector<double> draws(samples);
  std::vector<double> changes(kResamples);
  for (double& change : changes) {
    std::ranges::fill(draws, 0);
    for (size_t i = 0; i < samples; ++i) ++draws[(uint64_t{random()} * samples) >> 32];
    change = score_of(candidate, draws) - score_of(reference, draws);
    if (!std::isfinite(change)) return std::nullopt;
  }
  constexpr double kTail = (1 - kConfidence) / 2;
  return Interval{percentile(changes, kTail), percentile(changes, 1 - kTail)};
}

}  // namespace accelbench::scoring
