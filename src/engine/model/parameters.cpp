#include "engine/model/parameters.hpp"

#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>

#include "kernels/element.hpp"
#include "util/digest.hpp"

namespace accelbench {
namespace {

void seed_piece(const Job& job, const Piece& piece, const Tensor& values, Backend& backend) {
  const ModelSpec& model = job.model.spec;
  const TensorSpec& tensor = *piece.tensor;
  if (tensor.init != Init::random) {
    values.fill_(tensor.init == Init::ones ? 1 : 0);
    return;
  }
  const int64_t columns = tensor.shape.back();
  // PEFT draws A with this variance.
  const double stddev =
      tensor.part == Part::model ? model.init_stddev : 1 / std::sqrt(3 * static_cast<double>(columns));
  backend.call(
      FillWeights{{}, values, kernels::random_bits(hash_text(tensor.name), job.seed), piece.first, stddev});
  if (tensor.role != Role::embedding || !model.pad_token) return;
  const auto place_of_row = [&](int64_t row) { return std::max<int64_t>(row * columns - piece.first, 0); };
  values.slice(0, place_of_row(*model.pad_token), place_of_row(*model.pad_token + 1)).zero_();
}

std::map<Role, Weight> fp8_weights_of(const ParameterGroup& group, at::ScalarType type) {
  std::map<Role, Weight> weights;
  for (const TensorSpec& tensor : fused_tensors(group.layout)) {
    if (group.layout.layer == kNoLayer || tensor.part != Part::model || tensor.shape.size() != 2) continue;
    const Tensor halves = view_of(tensor, group.multiplied()).view(type).view({2, -1});
    weights[tensor.role] = {halves[0].view(tensor.shape), view_of(tensor, group.grad), 0,
                            halves[1].view({tensor.shape[1], -1}),
                            at::zeros({}, halves.options().dtype(at::kFloat))};
  }
  return weights;
}

}  // namespace

const std::map<Role, Operation>& operation_by_role() {
  static const std::map<Role, Operation> operations{{Role::embedding, Operation::embedding},
                                                    {Role::attention_norm, Operation::attention_norm},
                                                    {Role::qkv, Operation::qkv},
                                                    {Role::q_norm, Operation::q_norm},
                                                    {Role::k_norm, Operation::k_norm},
                                                    {Role::attention_out, Operation::attention_out},
                                                    {Role::attention_out_norm, Operation::attention_out_norm},
                                                    {Role::mlp_norm, Operation::mlp_norm},
                                                    {Role::router, Operation::router},
                                                    {Role::gate_up, Operation::gate_up},
                                                    {Role::down, Operation::down},
                                                    {Role::mlp_out_norm, Operation::mlp_out_norm},
                                                    {Role::final_norm, Operation::final_norm},
                                                    {Role::head, Operation::head}};
  return operations;
}

Tensor view_of(const TensorSpec& tensor, const Tensor& flat) {
  return flat.defined() ? flat.narrow(0, tensor.offset, tensor.elements()).view(tensor.shape) : Tensor();
}

std::vector<Piece> pieces_of(const std::vector<TensorSpec>& tensors, int64_t first, int64_t count,
                             int64_t origin) {
  std::vector<Piece> pieces;
  for (const TensorSpec& tensor : tensors) {
    const int64_t start = std::max(tensor.offset, first);
    const int64_t end = std::min(tensor.offset + tensor.elements(), first + count);
    if (start < end) pieces.push_back({&tensor, start - tensor.offset, start - origin, end - start});
  }
  return pieces;
}

std::vector<TensorSpec> fused_tensors(const GroupLayout& layout) {
  std::vector<TensorSpec> fused;
  for (const TensorSpec& tensor : layout.tensors) {
    if (!fused.empty() && fused.back().role == tensor.role &&
        (tensor.part != Part::adapter_b || tensor.expert > 0)) {
      fused.back().shape[0] += tensor.shape[0];
    } else {
      fused.push_back(tensor);
    }
  }
  return fused;
}

std::vector<Tensor> ParameterGroup::buffers() const {
  std::vector<Tensor> all{master, grad, first_moment, second_moment, bf16_copy};
  std::erase_if(all, [](const Tensor& buffer) { return !buffer.defined(); });
  return all;
}

std::vector<ParameterGroup> allocate_parameters(const JobLayout& layout, Precision precision, int64_t shard,
                                                const Runtime& runtime) {
  std::vector<ParameterGroup> groups;
  for (size_t index = 0; index < layout.groups.size(); ++index) {
    const int64_t elements = layout.shard_elements(index);
    const auto zeros = [&](at::ScalarType type) {
      return at::zeros({elements}, at::device(runtime.device).dtype(type));
    };
    ParameterGroup& group = groups.emplace_back(ParameterGroup{layout.groups[index], shard * elements});
    if (group.layout.is_frozen) {
      group.master = zeros(compute_type(precision));
    } else {
      // As one block, since a GPU's allocator rounds each up to 2 MiB.
      const Tensor block =
          at::zeros({4, aligned_elements(elements)}, at::device(runtime.device).dtype(state_type(precision)));
      for (int64_t row = 0;
           Tensor * state : {&group.master, &group.grad, &group.first_moment, &group.second_moment})
        *state = block[row++].narrow(0, 0, elements);
      if (compute_type(precision) != state_type(precision) && layout.shards == 1)
        group.bf16_copy = zeros(at::kBFloat16);
    }
    if (precision == Precision::fp8 && layout.shards == 1)
      group.fp8 = fp8_weights_of(group, runtime.fp8.values);
  }
  return groups;
}

void refresh_copies(const ParameterGroup& group, Backend& backend) {
  if (group.fp8.empty()) {
    if (group.bf16_copy.defined()) group.bf16_copy.copy_(group.master);
    return;
  }
  for (const TensorSpec& tensor : fused_tensors(group.layout)) {
    const Tensor values = view_of(tensor, group.master);
    if (const auto found = group.fp8.find(tensor.role); found != group.fp8.end()) {
      const Weight& fp8 = found->second;
      backend.call(Quantise{group.site(), group.layout.is_frozen ? values.clone() : values, fp8.value,
                            fp8.transposed, fp8.scale});
    } else if (group.bf16_copy.defined()) {
      view_of(tensor, group.bf16_copy).copy_(values);
    }
  }
}

void initialise(const ParameterGroup& group, const Job& job, const PretrainedWeights* pretrained,
                Backend& backend) {
  for (const Piece& piece : group.pieces()) {
    const Tensor values = piece.in(group.master);
    if (pretrained == nullptr || piece.tensor->part != Part::model) {
      seed_piece(job, piece, values, backend);
      continue;
    }
    pretrained->read(*piece.tensor, piece.first, piece.count, [&](int64_t first, std::span<float> part) {
      copy_values(values, first - piece.first, part);
    });
  }
  refresh_copies(group, backend);
}

void copy_values(const Tensor& flat, int64_t first, std::span<float> values) {
  flat.narrow(0, first, std::ssize(values))
      .copy_(at::from_blob(values.data(), {std::ssize(values)}, at::kFloat));
}

}  // namespace accelbench
