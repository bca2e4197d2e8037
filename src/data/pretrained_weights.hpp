// The weights in a Hugging Face model folder, in one file or in shards.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>

#include "data/safetensors.hpp"
#include "job/model_source.hpp"
#include "util/log.hpp"

namespace accelbench {

inline constexpr std::string_view kWeightsFileName = "model.safetensors";
inline constexpr std::string_view kWeightsIndexName = "model.safetensors.index.json";
inline constexpr std::string_view kAdapterConfigName = "adapter_config.json";
inline constexpr std::string_view kAdapterFileName = "adapter_model.safetensors";

/// The files that Transformers would read the weights from. Throws BadInput.
std::set<std::filesystem::path> weight_files_of(const ModelSource& model);

class PretrainedWeights {
 public:
  /// Throws BadInput unless the folder has every tensor of the model, in the right shape, and nothing
  /// else that would take part in its forward pass.
  PretrainedWeights(const ModelSource& model, Warnings& warnings);

  /// Calls visit(first, values) for each consecutive part of `count` of a tensor's elements.
  void read(const TensorSpec& tensor, int64_t first, int64_t count, const PartVisitor& visit) const {
    stored_.at(tensor.name).read_parts(first, count, visit);
  }

  /// Of every `stride`-th tensor from `first` on, so that ranks can share the reading. They are of the values
  /// as fp32, and so do not depend on the files or the storage type.
  std::vector<std::string> tensor_digests(size_t first, size_t stride) const;
  /// From each rank's tensor_digests(rank, ranks).
  static std::string digest(const std::vector<std::vector<std::string>>& by_rank);

 private:
  std::string digest_of(const TensorSpec& tensor) const;
  void check(const TensorSpec& tensor, const std::string& folder) const;
  void check_tied_head(const std::string& folder) const;
  void check_unused(const ModelSpec& whole, const std::string& folder, Warnings& warnings) const;

  std::vector<TensorSpec> needed_;
  std::map<std::string, StoredTensor> stored_;
};

}  // namespace accelbench
