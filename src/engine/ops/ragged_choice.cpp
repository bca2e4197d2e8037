#include "engine/ops/ragged_choice.hpp"

#include "engine/checks/attention_check.hpp"
#include "engine/failures.hpp"
#include "engine/timing.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

bool may_use_flash(const Job& job, const AttentionSpec& attention, const at::TensorOptions& options) {
  const AttentionKernel wanted = job.execution.attention;
  return !options.device().is_cpu() && options.dtype() == at::kBFloat16 &&
         flash_takes_window(attention.head_dim) &&
         (wanted == AttentionKernel::automatic || wanted == AttentionKernel::flash);
}

/// A micro-batch in which each sample is cut in two.
AttentionBackward timed_operands(const Job& job, int64_t layer, const at::TensorOptions& options) {
  std::vector<int64_t> starts{0};
  for (int64_t row = 0; row < job.batch_size; ++row)
    starts.insert(starts.end(), {row * job.seq_len + job.seq_len / 3 + 1, (row + 1) * job.seq_len});
  return with_gradients(with_sequences(random_attention(job, layer, options), starts));
}

}  // namespace

std::optional<RaggedSdpa> find_ragged_flash(const Job& job, int64_t layer, const at::TensorOptions& options,
                                            AttentionChooser& chooser) {
  const AttentionSpec& attention = job.model.spec.layers[layer].attention;
  if (!may_use_flash(job, attention, options)) return std::nullopt;
  std::vector<AttentionVariant> variants;
  if (job.execution.kv_heads != KvHeads::repeated) variants.push_back({AttentionKernel::flash, false});
  if (job.may_repeat_kv_heads()) variants.push_back({AttentionKernel::flash, true});

  const AttentionCheck check(ragged_shape(checked_shape(attention, job.seq_len, job.window(layer))), options);
  const AttentionBackward operands = timed_operands(job, layer, options);
  const auto checked_seconds = [&](const AttentionVariant& variant) {
    const RaggedSdpa sdpa{variant, /*is_one_call=*/true};
    if (const double error = check.error_ratio(std::bind_front(&RaggedSdpa::forward_and_backward, sdpa));
        error > 1) {
      throw WrongResults(
          fmt::format("on sequences of different lengths they are off by {} times what rounding allows",
                      significant(error, 3)));
    }
    const double seconds = median_seconds(options.device(), [&] {
      AttentionBackward op = operands;
      sdpa.forward_and_backward(op);
    });
    return job.execution.deterministic ? 1 : seconds;
  };
  const std::optional<AttentionVariant> found =
      chooser.fastest(variants, [&](const AttentionVariant& variant) {
        return translating_failures([&] { return checked_seconds(variant); });
      });
  return found ? std::optional(RaggedSdpa{*found, /*is_one_call=*/true}) : std::nullopt;
}

RaggedSdpa one_sequence_at_a_time(const AttentionVariant& for_whole_batches) {
  if (for_whole_batches.back_end != AttentionKernel::cudnn) return {for_whole_batches};
  return {{AttentionKernel::efficient, /*repeats_kv_heads=*/true}};
}

}  // namespace accelbench
