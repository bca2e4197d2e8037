// Choosing the samples of a token file that a run uses.
#pragma once

#include <memory>
#include <unordered_set>

#include "data/token_file.hpp"
#include "data/training_data.hpp"

namespace accelbench {

/// Sequences, each known by its tokens up to its last target, whatever its labels and padding.
class SampleSet {
 public:
  void add(const Sample& sample);
  /// Whether it has any sequence of the sample.
  bool contains(const Sample& sample) const;

 private:
  std::unordered_set<uint64_t> hashes_;
};

struct Selection {
  /// Reading throws RunFailed for one that is no longer what it was.
  SampleRange samples;
  std::vector<int32_t> lengths;  ///< the used tokens of each
  int64_t next_row = 0;          ///< the first that was not looked at
  int64_t without_target = 0;
  int64_t excluded = 0;
  int64_t truncated = 0;
  int64_t trained_on_padding = 0;
  int64_t real_tokens = 0;
};

/// Up to `wanted` samples from `first_row` on that have a target and are not in `excluded`. Throws BadInput
/// for a bad row.
Selection select_samples(const std::shared_ptr<TokenFile>& file, int64_t first_row, int64_t wanted,
                         const SampleSet& excluded);

}  // namespace accelbench
