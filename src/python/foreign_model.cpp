#include "data/pretrained_weights.hpp"
#include "python/transformers.hpp"
#include "util/digest.hpp"

namespace accelbench {

ModelSource foreign_model(PythonWorker& worker, const std::filesystem::path& config_path,
                          std::optional<int64_t> layers) {
  Json config = read_json(config_path);
  const Json found = worker.call("describe", {{"path", config_path}, {"layers", or_null(layers)}});
  ModelSource model{.spec = {.model_type = found.at("model_type"),
                             .vocab_size = found.at("vocab_size"),
                             .hidden_size = found.at("hidden_size"),
                             .init_stddev = found.at("init_stddev")},
                    .full_layers = found.at("full_layers"),
                    .config_json = dump_json(config)};
  model.spec.layers.resize(model.full_layers);
  if (!found.at("pad_token").is_null()) model.spec.pad_token = found.at("pad_token");
  for (const char* label : {"_name_or_path", "transformers_version", "dtype", "torch_dtype", "use_cache"})
    config.erase(label);
  model.foreign = {found.at("parameters"),
                   {{"model_type", model.spec.model_type},
                    {"architecture", found.at("architecture")},
                    {"layers", layers.value_or(model.full_layers)},
                    {"hidden_size", model.spec.hidden_size},
                    {"vocab_size", model.spec.vocab_size},
                    {"config_digest", Digest().add(nlohmann::json(config).dump()).hex()}}};
  return model;
}

std::string foreign_weights_digest(const ModelSource& model) {
  constexpr size_t kPartBytes = size_t{16} << 20;
  std::map<std::string, StoredTensor> tensors;
  for (const std::filesystem::path& file : weight_files_of(model)) tensors.merge(open_safetensors(file));
  Digest digest;
  for (const auto& [name, tensor] : tensors) {
    digest.add(name).add(tensor.dtype);
    for (size_t done = 0; done < tensor.bytes; done += kPartBytes)
      digest.add(tensor.file->read(tensor.offset + done, std::min(kPartBytes, tensor.bytes - done)));
  }
  return digest.hex();
}

}  // namespace accelbench
