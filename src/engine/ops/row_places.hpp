// Where the rows of an activation stand in the global batch, so that a fingerprint depends neither on how
// that was divided nor on whether its padding was computed.
//
// Token t of sample s has the place s * seq_len + t. Padding has no place. Of the logits, only the rows with
// a target have one, unless the first step `is_full`.
#pragma once

#include <array>
#include <map>

#include "data/batch.hpp"
#include "engine/ops/backend.hpp"

namespace accelbench {

/// Whether every token of the first step is real, and has a target unless it ends its sample.
bool is_full(const Job& job, const SampleRange& samples);

/// Rows that follow one another both in an operand and in the global batch.
struct RowRun {
  int64_t first;
  int64_t count;
  int64_t place;
};

class RowPlaces {
 public:
  RowPlaces() = default;
  /// Of this rank's micro-batches in the first step.
  RowPlaces(const Job& job, const SampleRange& samples, int64_t rank, const BatchRules& rules);

  /// Call it with each operation, so that it knows when a micro-batch begins.
  void follow(const Op& op);
  /// Of the next `rows` rows of the tensor `name`. The head and the loss take a micro-batch in chunks.
  std::vector<RowRun> next(const std::string& name, OpSite site, int64_t rows);

 private:
  struct Rows {
    int64_t count = 0;
    std::vector<RowRun> runs;
  };

  std::vector<std::array<Rows, 2>> batches_;  ///< of the tokens, and of the logits
  size_t begun_ = 0;
  std::map<std::string, int64_t> rows_so_far_;
};

}  // namespace accelbench
