// One decoder block, forward and backward, over buffers that are allocated once.
#pragma once

#include <memory>

#include "engine/model/projection.hpp"
#include "engine/model/workspace.hpp"

namespace accelbench {

class Block {
 public:
  /// With `shares_with`, it keeps only its input, and the rest of what it keeps is that block's.
  Block(const Job& job, int64_t layer, const Stages& stages, const at::TensorOptions& options,
        at::ScalarType fp8_type, const Block* shares_with);

  /// The first block's caller writes the embeddings here.
  const Tensor& input() const { return input_.values; }

  /// The block's input is `stream` plus the workspace's branch, and so is its output with the stream that
  /// it returns: each residual sum is left to the norm that reads it. The first block gets no `stream`.
  const Tensor& forward(PassOps ops, const Tensor& stream, const BlockWorkspace& work);
  /// Turns the workspace's d_stream from the gradient of the output into that of the input. It first runs
  /// forward again if another block has since used what they share.
  void backward(PassOps ops, const BlockWorkspace& work, bool overwrite_weight_grads);

 private:
  /// The norm of each head of the queries, or of the keys.
  struct HeadNorm {
    Site site;
    Weight weight;
    int64_t first_head;
    int64_t heads;
  };

  struct Activations {
    int64_t layer = kNoLayer;  ///< whose they are
    NormInput mlp_input;
    Tensor qkv;
    Tensor rotated;  ///< starts with Q and K as attention sees them; qkv itself without Q/K norm
    std::vector<Tensor> head_rstd;
    Attention attention;
    Tensor gate_up;
    SavedForBackward for_qkv;
    SavedForBackward for_out;
    SavedForBackward for_gate_up;
    SavedForBackward for_down;
  };

  std::shared_ptr<Activations> allocate(const at::TensorOptions& options, at::ScalarType fp8_type) const;
  /// With no `output` it stops as soon as the activations are there.
  void run_forward(PassOps ops, const Tensor& stream, const BlockWorkspace& work, const Tensor& output);
  void mlp_backward(PassOps ops, const BlockWorkspace& work, bool overwrites);
  void attention_backward(PassOps ops, const BlockWorkspace& work, bool overwrites);

  /// A range of the heads of a matrix, as [tokens, heads, head_dim].
  Tensor heads_of(const Tensor& matrix, int64_t first, int64_t count) const;
  /// Q and K of one matrix and V of another, as [batch, seq_len, heads, head_dim].
  std::array<Tensor, 3> split_heads(const Tensor& queries_and_keys, const Tensor& qkv) const;
  Rope rotation(const Tensor& queries_and_keys, const BlockWorkspace& work, bool inverse) const;

  const Job& job_;
  int64_t layer_;
  const AttentionSpec& attention_;
  StreamNorm attention_norm_;
  StreamNorm mlp_norm_;
  Projection to_qkv_;
  Projection attention_out_;
  Projection to_gate_up_;
  Projection down_;
  std::vector<HeadNorm> head_norms_;
  NormInput input_;
  std::shared_ptr<Activations> kept_;
};

}  // namespace accelbench
