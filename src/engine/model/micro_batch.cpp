#include "engine/model/micro_batch.hpp"

#include <ATen/ops/zeros.h>

#include <algorithm>

#include "job/rope_table.hpp"

namespace accelbench {

TokenBuffer::TokenBuffer(const Job& job, int64_t micro_batches, const at::TensorOptions& options)
    : rope_(job.model.spec.typical_layer().attention.rope),
      seq_len_(job.seq_len),
      vocab_size_(job.model.spec.vocab_size),
      values_(
          at::zeros({job.model.spec.mixture() ? kLists : kIsReal, micro_batches, job.micro_batch_tokens()},
                    options.dtype(at::kLong))),
      shapes_(micro_batches) {}

void TokenBuffer::set(int64_t index, const Batch& batch) {
  const auto list = [&](List which) {
    return std::span(values_.data_ptr<int64_t>() + which * values_.stride(0) + index * values_.stride(1),
                     values_.size(2));
  };
  shapes_[index] = {batch.starts, batch.logit_rows};
  std::fill(std::ranges::copy(batch.ids, list(kIds).begin()).out, list(kIds).end(), vocab_size_);
  std::ranges::copy(batch.positions, list(kPositions).begin());
  if (takes_long_factors(rope_, seq_len_) && !takes_long_factors(rope_, batch.longest_sequence())) {
    for (int64_t& row : list(kPositions).first(batch.ids.size()))
      row = seq_len_ + std::min(row, rope_.original_context - 1);
  }
  if (values_.size(0) > kIsReal)
    std::ranges::transform(batch.places, list(kIsReal).begin(),
                           [](int64_t place) { return place != kNoPlace ? 1 : 0; });
  // There is at most one more offset than there are tokens, and each takes half the room.
  std::ranges::transform(batch.starts, values_[kOffsets][index].view(at::kInt).data_ptr<int32_t>(),
                         [](int64_t start) { return static_cast<int32_t>(start); });
  if (batch.logit_rows == std::ssize(batch.ids)) {
    std::ranges::copy(batch.targets, list(kTargets).begin());
    return;
  }
  const std::span targets = list(kTargets);
  const std::span scored_tokens = list(kScoredTokens);
  const std::span logit_rows = list(kLogitRows);
  std::fill_n(targets.begin(), batch.logit_rows, kIgnoredLabel);
  std::fill_n(scored_tokens.begin(), batch.logit_rows, 0);
  for (int64_t token = 0, row = 0; token < std::ssize(batch.ids); ++token) {
    const bool has_target = batch.targets[token] != kIgnoredLabel;
    logit_rows[token] = has_target ? row : batch.logit_rows;
    if (!has_target) continue;
    targets[row] = batch.targets[token];
    scored_tokens[row++] = token;
  }
}

void TokenBuffer::copy_from(const TokenBuffer& host) {
  values_.copy_(host.values_, /*non_blocking=*/true);
  shapes_ = host.shapes_;
}

MicroBatch TokenBuffer::get(int64_t index, const Tensor& losses) const {
  const auto& [starts, logit_rows] = shapes_[index];
  const int64_t tokens = starts.back();
  const Tensor lists = values_.select(1, index);
  const auto first = [&](List which, int64_t count) { return lists[which].narrow(0, 0, count); };
  MicroBatch batch{first(kIds, tokens), first(kTargets, logit_rows), losses.narrow(0, 0, logit_rows)};
  const bool is_ragged = tokens != (std::ssize(starts) - 1) * seq_len_;
  if (is_ragged) batch.sequences = {starts, lists[kOffsets].view(at::kInt).narrow(0, 0, std::ssize(starts))};
  if (is_ragged || takes_long_factors(rope_, seq_len_)) batch.positions = first(kPositions, tokens);
  if (lists.size(0) > kIsReal) batch.is_real = first(kIsReal, tokens);
  if (logit_rows < tokens) {
    batch.scored_tokens = first(kScoredTokens, logit_rows);
    batch.logit_rows = first(kLogitRows, tokens);
  }
  return batch;
}

}  // namespace accelbench
