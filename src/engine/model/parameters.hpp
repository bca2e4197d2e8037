// A model's weights, gradients and moments, in one flat buffer of each for every group of tensors.
#pragma once

#include <filesystem>
#include <vector>

#include "core/job.hpp"
#include "core/model_layout.hpp"
#include "data/pretrained_weights.hpp"
#include "engine/ops/ops.hpp"

namespace accelbench {

/// The type of activations, and of the weights that they are multiplied by.
inline at::ScalarType compute_type(Precision precision) {
  return precision == Precision::fp32 ? at::kFloat : at::kBFloat16;
}

/// Views into a group's buffers. Both are undefined for a weight that the model does not have.
struct Weight {
  Tensor value;
  Tensor grad;
};

struct ParameterGroup {
  ParameterGroup(GroupLayout group_layout, Precision precision, at::Device device);

  Weight weight(Role role) const;

  GroupLayout layout;
  Tensor master;
  Tensor grad;
  Tensor first_moment;
  Tensor second_moment;
  Tensor bf16_copy;  ///< in mixed precision only
};

/// The groups of model_layout(), with the weights of `pretrained`, or seeded ones if it is null.
std::vector<ParameterGroup> make_parameters(const Job& job, const PretrainedWeights* pretrained, Ops& ops,
                                            at::Device device);

/// Writes the master weights as one safetensors file, under Transformers' names.
void save_parameters(const std::vector<ParameterGroup>& groups, const std::filesystem::path& path);

}  // namespace accelbench
