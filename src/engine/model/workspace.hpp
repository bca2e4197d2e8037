// What all blocks share: the backend, and the buffers that each uses in turn.
#pragma once

#include "engine/model/micro_batch.hpp"

namespace accelbench {

/// Each is the cosines, then the sines.
struct RopeAngles {
  std::array<Tensor, 2> by_position;
  std::array<Tensor, 2> by_token;  ///< of a ragged micro-batch
};

struct Workspace {
  Workspace(const Job& job, Backend& backend, const Runtime& runtime);

  /// Makes each buffer as long as the micro-batch. Their memory never moves.
  void begin(const MicroBatch& batch);
  /// Uninitialised, with a dimension of tokens put in at `token_dim`. By default it has the activations'
  /// type.
  Tensor per_token(std::vector<int64_t> sizes, int64_t token_dim,
                   std::optional<at::ScalarType> type = {}) const;
  Tensor matrix(int64_t columns, std::optional<at::ScalarType> type = {}) const {
    return per_token({columns}, 0, type);
  }
  /// The cosines and sines as Rope takes them.
  const std::array<Tensor, 2>& angles(int64_t layer) const {
    return sequences.starts.empty() ? rope_[layer]->by_position : rope_[layer]->by_token;
  }
  /// The norms' kernels always add to a gradient, so a frozen weight gets one that nothing reads.
  Tensor grad_of(const Weight& norm) const {
    return norm.grad.defined() ? norm.grad : unread_grad.narrow(0, 0, norm.value.numel());
  }

  const Job& job;
  Backend& backend;
  at::TensorOptions options;  ///< of activations
  at::ScalarType fp8_type;
  Sequences sequences;     ///< of the micro-batch
  Tensor sublayer_output;  ///< of attention or the MLP, until the next norm adds it to the residual
  Tensor normed;           ///< this and the next serve where a block does not keep its own
  Tensor activated;
  Tensor d_residual;
  Tensor d_normed;
  Tensor d_qkv;
  Tensor d_normed_qk;  ///< only with Q/K norm
  Tensor d_attention;
  Tensor d_activated;
  Tensor d_low_rank;
  Tensor unread_grad;

 private:
  std::vector<std::shared_ptr<RopeAngles>> rope_;  ///< of each layer; those with the same RoPE share one
  mutable std::vector<std::pair<Tensor, int64_t>> buffers_;  ///< each with its dimension of tokens
  int64_t tokens_ = job.micro_batch_tokens();
};

/// What the backward pass of a ResidualNorm needs.
struct NormInput {
  explicit NormInput(const Workspace& work)
      : values(work.matrix(work.job.model.spec.hidden_size)), rstd(work.matrix(1, at::kFloat)) {}

  Tensor values;
  Tensor rstd;
};

/// The RMSNorm that reads the residual, fused with the residual add before it.
struct ResidualNorm {
  /// Normalises `residual` plus the workspace's sublayer output. With no `residual`, `input` has that sum.
  void forward(SiteKind kind, const Tensor& residual, const NormInput& input, const Tensor& y) const;
  /// From the workspace's d_normed into its d_residual.
  void backward(const NormInput& input, bool accumulate) const;

  const Workspace& work;
  OpSite site;
  Weight weight;
};

}  // namespace accelbench
