#include "engine/model/parameters.hpp"

#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

#include "core/digest.hpp"
#include "core/output_file.hpp"
#include "kernels/element.hpp"

namespace accelbench {
namespace {

void seed_tensor(const Job& job, const TensorSpec& tensor, const Tensor& values, Ops& ops) {
  const ModelConfig& model = job.model.config;
  if (tensor.init == Init::ones) values.fill_(1);
  if (tensor.init != Init::random) return;
  ops.fill_weights({values, kernels::random_bits(hash_text(tensor.name), job.seed), 0, model.init_stddev});
  if (tensor.role == Role::embedding && model.pad_token) values.view(tensor.shape)[*model.pad_token].zero_();
}

void load_tensor(const PretrainedWeights& pretrained, const TensorSpec& tensor, const Tensor& values) {
  pretrained.read(tensor, [&](int64_t first, std::span<float> part) {
    values.narrow(0, first, std::ssize(part))
        .copy_(at::from_blob(part.data(), {std::ssize(part)}, at::kFloat));
  });
}

}  // namespace

ParameterGroup::ParameterGroup(GroupLayout group_layout, Precision precision, at::Device device)
    : layout(std::move(group_layout)) {
  const at::ScalarType state_type = precision == Precision::bf16_pure ? at::kBFloat16 : at::kFloat;
  const auto zeros = [&](at::ScalarType type) {
    return at::zeros({layout.elements}, at::device(device).dtype(type));
  };
  for (Tensor* state : {&master, &grad, &first_moment, &second_moment}) *state = zeros(state_type);
  if (compute_type(precision) != state_type) bf16_copy = zeros(at::kBFloat16);
}

Weight ParameterGroup::weight(Role role) const {
  const auto first = std::ranges::find(layout.tensors, role, &TensorSpec::role);
  if (first == layout.tensors.end()) return {};
  int64_t elements = 0;
  for (auto tensor = first; tensor != layout.tensors.end() && tensor->role == role; ++tensor)
    elements += tensor->elements();
  std::vector<int64_t> shape = first->shape;
  shape[0] = -1;
  const auto view = [&](const Tensor& flat) { return flat.narrow(0, first->offset, elements).view(shape); };
  return {view(bf16_copy.defined() ? bf16_copy : master), view(grad)};
}

std::vector<ParameterGroup> make_parameters(const Job& job, const PretrainedWeights* pretrained, Ops& ops,
                                            at::Device device) {
  std::vector<ParameterGroup> groups;
  for (GroupLayout& layout : model_layout(job.model.config)) {
    const ParameterGroup& group = groups.emplace_back(std::move(layout), job.execution.precision, device);
    for (const TensorSpec& tensor : group.layout.tensors) {
      const Tensor values = group.master.narrow(0, tensor.offset, tensor.elements());
      if (pretrained != nullptr) {
        load_tensor(*pretrained, tensor, values);
      } else {
        seed_tensor(job, tensor, values, ops);
      }
    }
    if (group.bf16_copy.defined()) group.bf16_copy.copy_(group.master);
  }
  return groups;
}

void save_parameters(const std::vector<ParameterGroup>& groups, const std::filesystem::path& path) {
  std::vector<TensorSpec> tensors;
  for (const ParameterGroup& group : groups)
    tensors.insert(tensors.end(), group.layout.tensors.begin(), group.layout.tensors.end());
  AtomicFile file(path);
  file.write(safetensors_header(tensors, groups.front().master.scalar_type() == at::kFloat ? "F32" : "BF16"));
  for (const ParameterGroup& group : groups) {
    for (const TensorSpec& tensor : group.layout.tensors) {
      const Tensor values = group.master.narrow(0, tensor.offset, tensor.elements()).cpu();
      file.write({static_cast<const char*>(values.data_ptr()), values.nbytes()});
    }
  }
  file.commit();
}

}  // namespace accelbench
