// The weights in a Hugging Face model folder, in one file or in shards.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "core/log.hpp"
#include "core/model_source.hpp"
#include "data/safetensors.hpp"

namespace accelbench {

inline constexpr std::string_view kWeightsFileName = "model.safetensors";
inline constexpr std::string_view kWeightsIndexName = "model.safetensors.index.json";

class PretrainedWeights {
 public:
  /// Throws BadInput unless the folder has every tensor of the model, in the right shape.
  PretrainedWeights(const ModelSource& model, Warnings& warnings);

  /// Calls visit(first, values) for each consecutive part of a tensor.
  void read(const TensorSpec& tensor, const std::function<void(int64_t, std::span<float>)>& visit) const;

  /// Of the values as fp32, so that it does not depend on their files or storage type.
  std::string digest() const;

 private:
  std::string digest_of(const TensorSpec& tensor) const;
  void check(const TensorSpec& tensor, const std::string& folder) const;
  void check_tied_head(const std::string& folder) const;

  std::vector<TensorSpec> needed_;
  std::map<std::string, StoredTensor> stored_;
};

}  // namespace accelbench
