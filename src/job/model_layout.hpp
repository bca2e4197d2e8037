// A model's tensors under Transformers' names, and their places in flat buffers.
#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "job/fingerprint.hpp"
#include "job/parameters.hpp"

namespace accelbench {

/// LoRA's A matrices of one role are adjacent too. Each B adds to its own columns of the role's output. In a
/// mixture, the experts follow one another within each role, and within each B.
enum class Part { model, adapter_a, adapter_b };

struct TensorSpec {
  std::string name;
  Role role;
  Init init;
  std::vector<int64_t> shape;
  Part part = Part::model;
  int64_t first_output = 0;  ///< among those of its role, unless it is an A matrix
  int64_t offset = 0;
  int64_t experts = 0;  ///< how many have one like it; 0 outside a mixture
  int64_t expert = 0;

  int64_t elements() const { return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies()); }
};

/// A plan needs only the sizes, and a large mixture has tens of thousands of tensors.
enum class Detail { tensors, sizes };

/// The tensors that share a buffer.
struct GroupLayout {
  std::vector<TensorSpec> tensors;
  int64_t elements = 0;  ///< with the gaps that align each role
  int64_t layer = kNoLayer;
  bool is_frozen = false;
};

/// Rounded up to what matrix libraries need for their fastest kernels.
int64_t aligned_elements(int64_t elements);

/// The embedding, each layer, then the final norm with the head if it is not tied.
std::vector<GroupLayout> model_layout(const ModelSpec& model, Detail detail = Detail::tensors);

/// One layer's adapters, under PEFT's names.
GroupLayout adapter_layout(const ModelSpec& model, const Lora& lora, int64_t layer,
                           Detail detail = Detail::tensors);

}  // namespace accelbench
