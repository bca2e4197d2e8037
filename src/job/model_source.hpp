// What --model names: a built-in, a config.json, or a folder with weights.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "accelbench/model_spec.hpp"
#include "job/lora.hpp"

namespace accelbench {

struct ModelSource {
  std::string name;
  ModelSpec spec;                        ///< after any slicing
  int64_t full_layers = 0;               ///< before it
  std::string config_json;               ///< the config.json that it was read from
  std::filesystem::path config_path;     ///< empty for a built-in
  std::filesystem::path weights_folder;  ///< empty for seeded weights

  bool is_slice() const { return spec.depth() != full_layers; }
  /// The name, and what slice of it this is.
  std::string label() const;
  void keep_layers(int64_t layers);
};

std::vector<std::string> builtin_model_names();

/// A built-in name wins over a file of that name; "./NAME" reaches the file.
ModelSource find_model(const std::string& name_or_path);

/// The config.json to put beside this model's weights, saved as `dtype`.
std::string saved_config_json(const ModelSource& model, const std::string& dtype);

/// The adapter_config.json that PEFT needs beside adapters of this model.
std::string adapter_config_json(const ModelSource& model, const Lora& lora);

}  // namespace accelbench
