// A micro-batch on the device, and its way there from the host.
#pragma once

#include "data/batch.hpp"
#include "engine/model/fsdp_units.hpp"

namespace accelbench {

/// Its tensors are flat.
struct MicroBatch {
  Tensor ids;
  Tensor targets;  ///< one for each row of logits, as the next has
  Tensor losses;   ///< overwritten
  BatchPlace place;
  Tensor sorted_ids;  ///< this and the next are as in EmbeddingBackward, if the embedding is trained
  Tensor sorted_from;
  Sequences sequences;  ///< absent if each sequence is seq_len long
  Tensor positions;     ///< the rows of RoPE's table; absent if those are 0 to seq_len - 1 in turn
  /// Unless every token gets logits: the token of each row of logits, and the row of each token. A token
  /// without a target has the row after the last.
  Tensor scored_tokens;
  Tensor logit_rows;
  Tensor is_real;       ///< for a mixture: 1, or 0 for padding
  Tensor even_targets;  ///< for an auxiliary loss: the mean number of targets in the step's micro-batches, as
                        ///< fp64
};

/// What the host must know of a micro-batch to queue its work.
struct BatchShape {
  std::vector<int64_t> starts;
  int64_t logit_rows = 0;
};

/// Room for the integers of some micro-batches, which is copied whole from the host to the device.
class TokenBuffer {
 public:
  TokenBuffer(const Job& job, int64_t micro_batches, const at::TensorOptions& options);

  /// On the host.
  void set(int64_t index, const Batch& batch);
  /// It does not wait.
  void copy_from(const TokenBuffer& host);

  /// [micro-batches, room]. The unused ends hold an id that sorts last.
  Tensor ids() const { return values_[kIds]; }
  /// For a mixture: how many micro-batches hold a sample, which come before any padding.
  Tensor filled_count() const { return values_[kIsReal].select(1, 0).sum(at::kDouble); }
  /// `losses` has room for a whole micro-batch.
  MicroBatch get(int64_t index, const Tensor& losses) const;

 private:
  enum List { kIds, kTargets, kPositions, kScoredTokens, kLogitRows, kOffsets, kIsReal, kLists };

  RopeSpec rope_;
  int64_t seq_len_;
  int64_t vocab_size_;
  Tensor values_;
  std::vector<BatchShape> shapes_;
};

}  // namespace accelbench
