// What --model names: a built-in, a config.json, or a folder with weights.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "accelbench/model_spec.hpp"
#include "job/lora.hpp"
#include "util/json.hpp"

namespace accelbench {

/// An architecture that only Transformers knows. Its ModelSpec has just the vocabulary, width and depth.
struct ForeignModel {
  int64_t parameters = 0;
  Json identity;  ///< what the workload says of it
};

struct ModelSource {
  std::string name;
  ModelSpec spec;                        ///< after any slicing
  int64_t full_layers = 0;               ///< before it
  std::string config_json;               ///< the config.json that it was read from
  std::filesystem::path config_path;     ///< empty for a built-in
  std::filesystem::path weights_folder;  ///< empty for seeded weights
  std::optional<ForeignModel> foreign;

  bool is_slice() const { return spec.depth() != full_layers; }
  int64_t parameters() const;
  /// The name, and what slice of it this is.
  std::string label() const;
  void keep_layers(int64_t layers);
};

std::vector<std::string> builtin_model_names();

/// Gives the model of a config.json that our engine cannot train.
using OtherModels = std::function<ModelSource(const std::filesystem::path& config_path)>;

/// A built-in name wins over a file of that name; "./NAME" reaches the file.
ModelSource find_model(const std::string& name_or_path, const OtherModels& other_models = {});

/// The config.json to put beside this model's weights, saved as `dtype`.
std::string saved_config_json(const ModelSource& model, const std::string& dtype);

/// The adapter_config.json that PEFT needs beside adapters of this model.
std::string adapter_config_json(const ModelSource& model, const Lora& lora);

}  // namespace accelbench
