#include "data/batch.hpp"

#include <algorithm>

#include "job/flops.hpp"

namespace accelbench {
namespace {

int64_t round_up(int64_t count, int64_t multiple) { return (count + multiple - 1) / multiple * multiple; }

/// Continues the last sequence.
void add_token(Batch& batch, int64_t id, int64_t target, int64_t place) {
  batch.positions.push_back(std::ssize(batch.ids) - batch.starts.back());
  batch.ids.push_back(id);
  batch.targets.push_back(target);
  batch.places.push_back(place);
}

void add_padding(Batch& batch, const Job& job, int64_t tokens) {
  for (int64_t i = 0; i < tokens; ++i)
    add_token(batch, job.model.spec.pad_token.value_or(0), kIgnoredLabel, kNoPlace);
}

void add_sample(Batch& batch, const Job& job, const Sample& sample, int64_t first_place) {
  const int64_t length = sample.used_tokens();
  for (const auto& [start, end] : sample.sequences(length)) {
    batch.starts.push_back(std::ssize(batch.ids));
    for (int64_t i = start; i < end; ++i)
      add_token(batch, sample.ids[i], i + 1 < end ? sample.labels[i + 1] : kIgnoredLabel, first_place + i);
  }
  batch.counts += {sample.target_count(), sample.real_tokens};
  for (const auto& [start, end] : sample.sequences(sample.real_tokens)) {
    const FlopsPerToken flops = attention_flops_per_token(job.model.spec, end - start);
    const auto tokens = static_cast<double>(end - start);
    batch.counts += {0, 0, flops.causal * tokens, flops.full * tokens};
  }
}

}  // namespace

BatchCounts& BatchCounts::operator+=(const BatchCounts& more) {
  targets += more.targets;
  real_tokens += more.real_tokens;
  causal_flops += more.causal_flops;
  full_flops += more.full_flops;
  return *this;
}

int64_t Batch::longest_sequence() const {
  int64_t longest = 0;
  for (size_t token = 0; token < places.size(); ++token) {
    if (places[token] != kNoPlace) longest = std::max(longest, positions[token] + 1);
  }
  return longest;
}

Batch read_batch(const Job& job, const SampleRange& samples, int64_t first, int64_t rows,
                 const BatchRules& rules) {
  Batch batch;
  const int64_t room = rows * job.seq_len;
  for (int64_t row = 0; row < rows; ++row) {
    const Sample sample = first + row < samples.count ? samples.read(first + row) : Sample();
    add_sample(batch, job, sample, row * job.seq_len);
    if (!rules.pads) continue;
    if (sample.used_tokens() == 0) batch.starts.push_back(std::ssize(batch.ids));
    add_padding(batch, job, job.seq_len - sample.used_tokens());
  }
  const int64_t tokens =
      std::min(round_up(std::max<int64_t>(std::ssize(batch.ids), 2), rules.multiple), room);
  while (std::ssize(batch.ids) < tokens) {
    batch.starts.push_back(std::ssize(batch.ids));
    add_padding(batch, job, std::min(tokens - std::ssize(batch.ids), job.seq_len));
  }
  batch.starts.push_back(tokens);

  // Picking the targets out would cost more than the logits of each sample's last token.
  const int64_t targets = batch.counts.targets;
  const bool picks = rules.scores_only_targets && targets < room - rows;
  batch.logit_rows =
      picks ? std::min(round_up(std::max<int64_t>(targets, 1), rules.multiple), tokens) : tokens;
  const int64_t real = batch.counts.real_tokens;
  const int64_t scored = batch.logit_rows < tokens ? std::min(targets, real) : real;
  const double gemms = layer_gemm_flops_per_token(job.model.spec, job.lora) * static_cast<double>(real) +
                       head_flops_per_token(job.model.spec, job.lora) * static_cast<double>(scored);
  batch.counts += {0, 0, gemms, gemms};
  return batch;
}

}  // namespace accelbench
