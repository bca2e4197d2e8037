// One rank's part of a model's weights, gradients and moments: a flat shard of each for every group of
// tensors.
#pragma once

#include "data/pretrained_weights.hpp"
#include "engine/ops/backend.hpp"
#include "engine/runtime.hpp"
#include "job/job_layout.hpp"

namespace accelbench {

/// The type of activations, and of the weights that they are multiplied by.
inline at::ScalarType compute_type(Precision precision) {
  return compute_bytes(precision) == 4 ? at::kFloat : at::kBFloat16;
}
inline at::TensorOptions activation_options(const Job& job, const Runtime& runtime) {
  return at::device(runtime.device).dtype(compute_type(job.execution.precision));
}
/// The type of trained weights, their gradients and their moments.
inline at::ScalarType state_type(Precision precision) {
  return state_bytes(precision) == 4 ? at::kFloat : at::kBFloat16;
}

/// The operation that reads each weight. Biases are left out.
const std::map<Role, Operation>& operation_by_role();

/// The elements of one tensor that lie in a shard.
struct Piece {
  const TensorSpec* tensor;
  int64_t first;   ///< in the tensor
  int64_t offset;  ///< in the shard
  int64_t count;

  Tensor in(const Tensor& shard) const { return shard.narrow(0, offset, count); }
};

/// Of each tensor, in [first, first + count) of its group. Offsets count from `origin`.
std::vector<Piece> pieces_of(const std::vector<TensorSpec>& tensors, int64_t first, int64_t count,
                             int64_t origin);

/// A tensor's place in a whole group's buffer. Undefined if that is.
Tensor view_of(const TensorSpec& tensor, const Tensor& flat);

/// The matrices and vectors as the model uses them, with Q, K and V as one, and so on. The experts' lie one
/// above the other.
std::vector<TensorSpec> fused_tensors(const GroupLayout& layout);

/// Both are undefined for a weight that the model does not have, and `grad` is for one that is frozen.
struct Weight {
  Tensor value;
  Tensor grad;
  int64_t first_output = 0;  ///< of an adapter's B matrix
  Tensor transposed;  ///< this and the next are there if `value` is in fp8, whose GEMMs take both layouts
  Tensor scale;
};

struct ParameterGroup {
  std::vector<Piece> pieces() const { return pieces_of(layout.tensors, first, master.numel(), first); }
  /// Those of its buffers that are there.
  std::vector<Tensor> buffers() const;
  /// The buffer that an unsharded model computes with.
  const Tensor& multiplied() const { return bf16_copy.defined() ? bf16_copy : master; }
  /// Of the operations that update it.
  OpSite site() const { return {Operation::adamw, layout.layer, SiteKind::primary, Direction::update}; }

  GroupLayout layout;
  int64_t first;  ///< where the shard starts in the group
  Tensor master;  ///< if frozen, in the compute type, and there is nothing else
  Tensor grad;
  Tensor first_moment;
  Tensor second_moment;
  Tensor bf16_copy;  ///< in mixed precision, unless it is made on gathering
  /// In fp8, the matrices of an unsharded block. Each lies in the bytes of its place in multiplied().
  std::map<Role, Weight> fp8;
};

/// Shard `shard` of each group, all zeros.
std::vector<ParameterGroup> allocate_parameters(const JobLayout& layout, Precision precision, int64_t shard,
                                                const Runtime& runtime);

/// Brings the bf16 or fp8 copies in line with the master weights. A frozen group's fp8 copies take the place
/// of those, so it is called once after they are written.
void refresh_copies(const ParameterGroup& group, Backend& backend);

/// Reads or seeds the shard's weights, and nothing beyond it. Null `pretrained` means seeded, as adapters
/// always are.
void initialise(const ParameterGroup& group, const Job& job, const PretrainedWeights* pretrained,
                Backend& backend);

/// Copies host values into a part of a flat tensor, of any type and device.
void copy_values(const Tensor& flat, int64_t first, std::span<float> values);

}  // namespace accelbench
