// What all blocks share: the backend, and the buffers that each uses in turn.
#pragma once

#include "engine/model/micro_batch.hpp"

namespace accelbench {

/// Each is the cosines, then the sines.
struct RopeAngles {
  std::array<Tensor, 2> by_position;
  std::array<Tensor, 2> by_token;  ///< of a micro-batch that has `positions`
};

/// Those of a gated MLP. The first serves where a block does not keep its own.
struct GatedBuffers {
  Tensor activated;
  Tensor d_activated;
};

struct ExpertBuffers {
  ExpertGemms gemms = ExpertGemms::loop;
  GatedBuffers gated;  ///< with a row for each pick, as the next three have
  Tensor inputs;       ///< or the gradient of the outputs
  Tensor outputs;      ///< or the gradient of the inputs
  Tensor row_weight_grads;
  Tensor logits;            ///< or their gradient
  Tensor is_real;           ///< of the micro-batch
  Tensor load;              ///< SortPicks::load of each layer; zeros for a dense one
  Tensor probability_grad;  ///< only with an auxiliary loss
};

struct Workspace {
  Workspace(const Job& job, Backend& backend, const Runtime& runtime, ExpertGemms expert_gemms);

  /// Makes each buffer as long as the micro-batch. Their memory never moves.
  void begin(const MicroBatch& batch);
  /// Uninitialised, with a dimension of tokens put in at `token_dim`. By default it has the activations'
  /// type.
  Tensor per_token(std::vector<int64_t> sizes, int64_t token_dim,
                   std::optional<at::ScalarType> type = {}) const;
  Tensor matrix(int64_t columns, std::optional<at::ScalarType> type = {}) const {
    return per_token({columns}, 0, type);
  }
  /// The same with a first dimension of a mixture's picks.
  Tensor per_pick(std::vector<int64_t> sizes, std::optional<at::ScalarType> type = {}) const;
  /// The cosines and sines as Rope takes them.
  const std::array<Tensor, 2>& angles(int64_t layer) const {
    return gathers_angles_ ? rope_[layer]->by_token : rope_[layer]->by_position;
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
  Tensor normed;           ///< it serves where a block does not keep its own
  Tensor d_residual;
  Tensor d_normed;
  Tensor d_qkv;
  Tensor d_normed_qk;  ///< only with Q/K norm
  Tensor d_attention;
  Tensor d_low_rank;
  Tensor unread_grad;
  GatedBuffers dense;
  ExpertBuffers experts;

 private:
  struct Buffer {
    Tensor values;
    int64_t token_dim;
    int64_t rows_per_token;
  };

  void allocate_for_experts(const MlpSpec& mlp);

  std::vector<std::shared_ptr<RopeAngles>> rope_;  ///< of each layer; those with the same RoPE share one
  mutable std::vector<Buffer> buffers_;
  bool gathers_angles_ = false;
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

/// The RMSNorm of a sublayer's output, in the models that have one.
struct OutputNorm {
  /// From `input` into the workspace's sublayer output.
  void forward(SiteKind kind, const NormInput& input) const;
  /// From the workspace's d_residual. It returns the gradient of `input`.
  const Tensor& backward(const NormInput& input) const;

  const Workspace& work;
  OpSite site;
  Weight weight;
};

}  // namespace accelbench
