// A score as a formula over sums of per-sample statistics, which is what lets it be resampled.
#pragma once

#include <vector>

#include "result/statistics.hpp"

namespace accelbench::scoring {

enum class Formula {
  bleu,        ///< the output's and the reference's length, four counts of matches, four of n-grams
  chrf,        ///< for each of six orders, the output's n-grams, the reference's, and the matches
  mean,        ///< a value and its weight
  perplexity,  ///< a log-likelihood and its length, as the next has
  bits
};

size_t width_of(Formula formula);

struct SampleStatistics {
  Formula formula = Formula::mean;
  std::vector<double> values;  ///< width_of(formula) for each sample

  size_t samples() const { return values.size() / width_of(formula); }
  /// Of all the samples together. BLEU and chrF are sacrebleu's, at its defaults.
  double score() const;
  /// Whether that is `stated`, but for rounding.
  bool give(double stated) const;
};

/// The 95% percentile interval of the candidate's score less the reference's, when both are drawn from the
/// same samples. The draws are the same every time. Nothing if a draw has no finite score.
std::optional<Interval> paired_bootstrap(const SampleStatistics& reference,
                                         const SampleStatistics& candidate);

}  // namespace accelbench::scoring
