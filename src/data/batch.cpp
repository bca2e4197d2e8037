#include "data/batch.hpp"

#include <algorithm>

#include "job/flops.hpp"

namespace accelbench {

BatchCounts fill_batch(const Job& job, const SampleRange& samples, int64_t first, std::span<int64_t> ids,
                       std::span<int64_t> targets) {
  std::ranges::fill(ids, job.model.spec.pad_token.value_or(0));
  std::ranges::fill(targets, kIgnoredLabel);
  BatchCounts counts;
  for (int64_t row = 0; row < std::min(std::ssize(ids) / job.seq_len, samples.count - first); ++row) {
    const Sample sample = samples.read(first + row);
    if (sample.ids.empty()) continue;
    std::ranges::copy(sample.ids, ids.begin() + row * job.seq_len);
    std::copy(sample.labels.begin() + 1, sample.labels.end(), targets.begin() + row * job.seq_len);

    const FlopsPerToken flops = flops_per_token(job.model.spec, sample.real_tokens, job.lora);
    counts.targets += sample.target_count();
    counts.real_tokens += sample.real_tokens;
    counts.causal_flops += flops.causal * static_cast<double>(sample.real_tokens);
    counts.full_flops += flops.full * static_cast<double>(sample.real_tokens);
  }
  return counts;
}

}  // namespace accelbench
