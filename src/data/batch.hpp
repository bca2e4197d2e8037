// Samples laid out as the model takes them: their sequences end to end.
#pragma once

#include <cstdint>
#include <vector>

#include "data/training_data.hpp"

namespace accelbench {

struct BatchCounts {
  int64_t targets = 0;
  int64_t real_tokens = 0;
  double causal_flops = 0;  ///< of the real tokens, at each sequence's own length, and of their logits
  double full_flops = 0;

  BatchCounts& operator+=(const BatchCounts& more);
};

struct BatchRules {
  bool pads = true;                  ///< each sample to seq_len
  bool scores_only_targets = false;  ///< otherwise every token gets logits
  int64_t multiple = 1;              ///< of the numbers of tokens and of logits, as far as there is room
};

/// The place of a token that is no part of a sample.
inline constexpr int64_t kNoPlace = -1;

/// The first four have an element for each token. Padding has no target, and causal attention keeps it from
/// the rest.
struct Batch {
  std::vector<int64_t> ids;
  std::vector<int64_t> targets;    ///< the next labels
  std::vector<int64_t> positions;  ///< within the token's sequence
  std::vector<int64_t> places;     ///< its sample's row times seq_len, plus its index in that sample
  std::vector<int64_t> starts;     ///< of each sequence, and then the end of the last
  int64_t logit_rows = 0;  ///< if they are fewer than the tokens, they start with those of the targets
  BatchCounts counts;

  /// Without its padding.
  int64_t longest_sequence() const;
};

/// `rows` samples from `first` on. Those past the last are empty. A batch has at least two tokens.
Batch read_batch(const Job& job, const SampleRange& samples, int64_t first, int64_t rows,
                 const BatchRules& rules = {});

}  // namespace accelbench
