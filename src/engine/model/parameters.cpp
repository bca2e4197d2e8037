#include "engine/model/parameters.hpp"

#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>

#include "core/digest.hpp"
#include "kernels/element.hpp"

namespace accelbench {
namespace {

void seed_piece(const Job& job, const Piece& piece, const Tensor& values, Ops& ops) {
  const ModelConfig& model = job.model.config;
  const TensorSpec& tensor = *piece.tensor;
  if (tensor.init != Init::random) {
    values.fill_(tensor.init == Init::ones ? 1 : 0);
    return;
  }
  const int64_t width = tensor.shape.back();
  // PEFT draws A with this variance.
  const double stddev =
      tensor.part == Part::model ? model.init_stddev : 1 / std::sqrt(3 * static_cast<double>(width));
  ops.fill_weights({values, kernels::random_bits(hash_text(tensor.name), job.seed), piece.first, stddev});
  if (tensor.role != Role::embedding || !model.pad_token) return;
  const auto place_of_row = [&](int64_t row) { return std::max<int64_t>(row * width - piece.first, 0); };
  values.slice(0, place_of_row(*model.pad_token), place_of_row(*model.pad_token + 1)).zero_();
}

}  // namespace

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
    if (!fused.empty() && fused.back().role == tensor.role && tensor.part != Part::adapter_b) {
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
                                                at::Device device) {
  std::vector<ParameterGroup> groups;
  for (size_t index = 0; index < layout.groups.size(); ++index) {
    const int64_t elements = layout.shard_elements(index);
    const auto zeros = [&](at::ScalarType type) {
      return at::zeros({elements}, at::device(device).dtype(type));
    };
    ParameterGroup& group = groups.emplace_back(ParameterGroup{layout.groups[index], shard * elements});
    if (group.layout.is_frozen) {
      group.master = zeros(compute_type(precision));
      continue;
    }
    for (Tensor* state : {&group.master, &group.grad, &group.first_moment, &group.second_moment})
      *state = zeros(state_type(precision));
    if (compute_type(precision) != state_type(precision) && layout.shards == 1)
      group.bf16_copy = zeros(at::kBFloat16);
  }
  return groups;
}

void initialise(const ParameterGroup& group, const Job& job, const PretrainedWeights* pretrained, Ops& ops) {
  for (const Piece& piece : group.pieces()) {
    const Tensor values = piece.in(group.master);
    if (pretrained == nullptr || piece.tensor->part != Part::model) {
      seed_piece(job, piece, values, ops);
      continue;
    }
    pretrained->read(*piece.tensor, piece.first, piece.count, [&](int64_t first, std::span<float> part) {
      copy_values(values, first - piece.first, part);
    });
  }
  if (group.bf16_copy.defined()) group.bf16_copy.copy_(group.master);
}

void copy_values(const Tensor& flat, int64_t first, std::span<float> values) {
  flat.narrow(0, first, std::ssize(values))
      .copy_(at::from_blob(values.data(), {std::ssize(values)}, at::kFloat));
}

}  // namespace accelbench
