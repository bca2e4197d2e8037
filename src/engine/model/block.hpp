// One decoder block, forward and backward, over buffers that are allocated once.
#pragma once

#include "engine/model/parameters.hpp"

namespace accelbench {

/// What every block of a model uses in turn. Each matrix has a row for each token of a micro-batch.
struct BlockWorkspace {
  BlockWorkspace(const Job& job, const at::TensorOptions& options);

  Tensor cos;
  Tensor sin;
  Tensor branch;    ///< the output of an attention or MLP branch, until the next norm adds it to the stream
  Tensor d_stream;  ///< the gradient of the residual stream
  Tensor d_normed;
  Tensor d_qkv;
  Tensor d_normed_qk;  ///< only with Q/K norm
  Tensor d_attention;
  Tensor d_activated;
};

/// An RMSNorm of the residual stream, with what its backward pass needs.
class StreamNorm {
 public:
  StreamNorm(const Job& job, Site site, Weight weight, const at::TensorOptions& options);

  /// Normalises stream + branch. With no `stream`, the caller has written input() itself.
  const Tensor& forward(Ops& ops, const Tensor& stream, const Tensor& branch) const;
  void backward(Ops& ops, const Tensor& dy, const Tensor& d_stream, bool accumulate) const;

  const Tensor& input() const { return input_; }
  const Tensor& output() const { return output_; }

 private:
  Site site_;
  Weight weight_;
  double epsilon_;
  Tensor input_;
  Tensor output_;
  Tensor rstd_;
};

class Block {
 public:
  Block(const Job& job, int64_t layer, const ParameterGroup& group, const at::TensorOptions& options);

  /// The first block's caller writes the embeddings here.
  const Tensor& input() const { return attention_norm_.input(); }

  /// The block's input is `stream` plus the workspace's branch, and so is its output with the stream that
  /// it returns: each residual sum is left to the norm that reads it. The first block gets no `stream`.
  const Tensor& forward(Ops& ops, const Tensor& stream, const BlockWorkspace& work);
  /// Turns the workspace's d_stream from the gradient of the output into that of the input.
  void backward(Ops& ops, const BlockWorkspace& work);

 private:
  struct Projection {
    Site site;
    Weight weight;
    Weight bias;

    void forward(Ops& ops, const Tensor& x, const Tensor& y) const;
    void backward(Ops& ops, const Tensor& dy, const Tensor& x, const Tensor& dx) const;
  };

  /// The norm of each head of the queries, or of the keys.
  struct HeadNorm {
    Site site;
    Weight weight;
    int64_t first_head;
    int64_t heads;
    Tensor rstd;
  };

  /// A range of the heads of a matrix, as [tokens, heads, head_dim].
  Tensor heads_of(const Tensor& matrix, int64_t first, int64_t count) const;
  /// Q and K of one matrix and V of another, as [batch, seq_len, heads, head_dim].
  std::array<Tensor, 3> split_heads(const Tensor& queries_and_keys, const Tensor& qkv) const;
  void rotate(Ops& ops, const Tensor& queries_and_keys, const BlockWorkspace& work, bool inverse) const;

  const Job& job_;
  int64_t layer_;
  StreamNorm attention_norm_;
  StreamNorm mlp_norm_;
  Projection to_qkv_;
  Projection attention_out_;
  Projection to_gate_up_;
  Projection down_;
  std::vector<HeadNorm> head_norms_;
  Tensor qkv_;
  Tensor rotated_;  ///< starts with Q and K as attention sees them; qkv_ itself without Q/K norm
  Attention attention_;
  Tensor gate_up_;
  Tensor activated_;
};

}  // namespace accelbench
