// Attention on a device against a CPU's in fp32, forward and backward.
#pragma once

#include "bench/attention_choice.hpp"
#include "engine/ops/ops.hpp"

namespace accelbench {

struct AttentionShape {
  int64_t batch;
  int64_t seq_len;
  int64_t heads;
  int64_t kv_heads;
  int64_t head_dim;
  int64_t window;              ///< at most seq_len
  bool is_one_matrix = false;  ///< Q, K and V; otherwise each has strides of its own, as V has with Q/K norms
  std::vector<int64_t> starts;  ///< of the sequences that the tokens are cut into, if they are ragged
};

/// A layer's head size, window and layout, with few heads and positions, so that a CPU checks it in about a
/// second. A window counts up to 4,096.
AttentionShape checked_shape(const AttentionSpec& attention, int64_t seq_len, int64_t window);

/// Its sequences, between a short one and one of a single token.
AttentionShape ragged_shape(AttentionShape shape);

class AttentionCheck {
 public:
  AttentionCheck(const AttentionShape& shape, const at::TensorOptions& options);

  /// The largest error, as a share of what rounding allows, of `run`, which makes both passes.
  double error_ratio(const std::function<void(AttentionBackward&)>& run) const;
  double error_ratio(const AttentionVariant& variant) const;

  const Attention& operands() const { return operands_; }

 private:
  Attention operands_;
  Tensor d_out_;
  std::vector<Tensor> expected_;  ///< the output, dq, dk and dv
};

}  // namespace accelbench
