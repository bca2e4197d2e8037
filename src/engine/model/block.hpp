// One decoder block, forward and backward, over buffers that are allocated once.
#pragma once

#include "engine/model/mlp.hpp"

namespace accelbench {

class Block {
 public:
  /// With `shares_with`, it keeps only its input, and the rest of what it keeps is that block's, whose MLP
  /// must be of the same kind.
  Block(const Workspace& work, const FsdpUnits& units, int64_t layer, const Block* shares_with);

  /// The first block's caller writes the embeddings here.
  const Tensor& input() const { return input_.values; }

  /// The block's input is `residual` plus the workspace's sublayer output, and so is its output with the
  /// residual that it returns: each add is left to the norm that reads it. The first block gets no
  /// `residual`.
  const Tensor& forward(const Tensor& residual);
  /// Turns the workspace's d_residual from the gradient of the output into that of the input. It first runs
  /// forward again if another block has since used what they share.
  void backward(bool overwrite_weight_grads);

 private:
  /// The norm of each head of the queries, or of the keys.
  struct HeadNorm {
    OpSite site;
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
    SavedForBackward for_qkv;
    SavedForBackward for_out;
    Mlp::Activations mlp;
    std::optional<NormInput> attention_output;  ///< this and the next are there if the outputs have norms
    std::optional<NormInput> mlp_output;
  };

  std::shared_ptr<Activations> allocate() const;
  void attention_forward(SiteKind kind, const Tensor& residual);
  void mlp_forward(SiteKind kind);
  void mlp_backward(bool overwrites);
  void attention_backward(bool overwrites);

  /// A range of the heads of a matrix, as [tokens, heads, head_dim].
  Tensor heads_of(const Tensor& matrix, int64_t first, int64_t count) const;
  Tensor heads_of(const Tensor& matrix, const HeadNorm& norm) const {
    return heads_of(matrix, norm.first_head, norm.heads);
  }
  /// Q and K of one matrix and V of another, as Attention takes them.
  std::array<Tensor, 3> split_heads(const Tensor& queries_and_keys, const Tensor& qkv) const;
  Rope rotation(SiteKind kind, const Tensor& queries_and_keys, bool inverse) const;

  const Workspace& work_;
  Backend& backend_;
  int64_t layer_;
  const LayerSpec& spec_;
  ResidualNorm attention_norm_;
  ResidualNorm mlp_norm_;
  OutputNorm attention_out_norm_;
  OutputNorm mlp_out_norm_;
  Projection to_qkv_;
  Projection attention_out_;
  Mlp mlp_;
  std::vector<HeadNorm> head_norms_;
  NormInput input_;
  std::shared_ptr<Activations> kept_;
};

}  // namespace accelbench
