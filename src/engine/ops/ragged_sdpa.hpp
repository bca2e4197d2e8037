// LibTorch's attention over sequences of different lengths.
#pragma once

#include "engine/ops/sdpa.hpp"

namespace accelbench {

struct RaggedSdpa {
  AttentionVariant variant;
  /// A GPU's flash attention takes all the sequences at once. Otherwise each gets a call of its own, and the
  /// backward pass makes that call again, so that no output is kept twice.
  bool is_one_call = false;

  void forward(Attention& op) const;
  void backward(AttentionBackward& op) const;
  void forward_and_backward(AttentionBackward& op) const {
    forward(op);
    backward(op);
  }
  std::string name() const {
    return name_of(variant.back_end) + (is_one_call ? "" : ", one sequence at a time");
  }
};

/// The same values, cut into sequences that start at `starts`.
Attention with_sequences(Attention op, const std::vector<int64_t>& starts);

}  // namespace accelbench
