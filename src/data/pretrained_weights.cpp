#include "data/pretrained_weights.hpp"

#include <algorithm>
#include <array>

#include "accelbench/error.hpp"
#include "data/fused_experts.hpp"
#include "job/model_json.hpp"
#include "util/digest.hpp"
#include "util/fields.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace fs = std::filesystem;
namespace {

constexpr const char* kHeadName = "lm_head.weight";

/// The weights, or their index, as Transformers chooses it.
fs::path first_file(const ModelSource& model) {
  const fs::path& folder = model.weights_folder;
  const Json config = parse_json(model.config_json, model.config_path.string());
  const Fields fields(config, model.config_path.string());
  if (const std::optional<std::string> named = fields.text("transformers_weights")) {
    if (fs::path(*named).has_parent_path())
      fields.refuse("transformers_weights", "it must name a file in the same folder");
    return folder / *named;
  }
  std::error_code ignored;
  for (const std::string_view name : {kWeightsFileName, kWeightsIndexName}) {
    if (fs::exists(folder / name, ignored)) return folder / name;
  }
  throw BadInput(fmt::format(
      "{} has no {} or {}. Save the model as safetensors, or name its config.json for seeded weights.",
      folder.string(), kWeightsFileName, kWeightsIndexName));
}

/// A model saved without its head has no "model." prefix, and a multimodal one has one more.
std::string own_name(std::string name) {
  name = replaced(name, "language_model.", "");
  return name.starts_with("model.") || name.starts_with("lm_head.") ? name : "model." + name;
}

/// Heads for other tasks and encoders of images, which have no part in the loss on text.
bool is_other_head(std::string_view name) {
  return std::ranges::any_of(std::array{"model.score.", "model.v_head.", "model.value_head.", "model.mtp",
                                        "model.vision_tower.", "model.multi_modal_projector."},
                             [&](const char* start) { return name.starts_with(start); });
}

}  // namespace

std::set<fs::path> weight_files_of(const ModelSource& model) {
  const fs::path index_path = first_file(model);
  if (!has_extension(index_path.string(), ".json")) return {index_path};
  const Json index = read_json(index_path, {.most_keys = limits::kTensors});
  const Fields fields(index, index_path.string());
  const Fields map = fields.required("weight_map", fields.object("weight_map"));
  std::set<fs::path> files;
  for (const auto& [tensor, file] : map.json().items()) {
    if (!file.is_string() || fs::path(file.get<std::string>()).has_parent_path())
      map.refuse(tensor, "it must name a file in the same folder");
    files.insert(index_path.parent_path() / file.get<std::string>());
  }
  return files;
}

PretrainedWeights::PretrainedWeights(const ModelSource& model, Warnings& warnings) {
  const std::string folder = model.weights_folder.string();
  if (std::error_code ignored; fs::exists(model.weights_folder / kAdapterConfigName, ignored)) {
    throw BadInput(
        fmt::format("{} holds an adapter, which Transformers would apply. Merge it with PEFT's "
                    "merge_and_unload() and save_pretrained(), or move {} away to train the base.",
                    folder, kAdapterConfigName));
  }
  for (const fs::path& file : weight_files_of(model)) {
    for (auto& [name, tensor] : open_safetensors(file)) {
      if (!stored_.emplace(own_name(name), std::move(tensor)).second) {
        throw BadInput(fmt::format("{}: {} is in two files", folder, in_quotes(name)));
      }
    }
  }
  const ModelSpec whole = parse_model_config(parse_json(model.config_json, folder), folder);
  for (const GroupLayout& group : model_layout(model.spec))
    needed_.insert(needed_.end(), group.tensors.begin(), group.tensors.end());
  if (model.spec.tied_embeddings && !stored_.contains(needed_.front().name) && stored_.contains(kHeadName)) {
    stored_.emplace(needed_.front().name, stored_.at(kHeadName));
  }
  split_fused_experts(whole, folder, stored_);
  for (const TensorSpec& tensor : needed_) check(tensor, folder);
  if (model.spec.tied_embeddings) check_tied_head(folder);
  check_unused(whole, folder, warnings);
}

void PretrainedWeights::check_unused(const ModelSpec& whole, const std::string& folder,
                                     Warnings& warnings) const {
  std::set<std::string> known{kHeadName};
  for (const GroupLayout& group : model_layout(whole)) {
    for (const TensorSpec& tensor : group.tensors) known.insert(tensor.name);
  }
  int64_t of_other_heads = 0;
  for (const auto& [name, tensor] : stored_) {
    // Old checkpoints hold RoPE's tables, which Transformers computes again too.
    if (known.contains(name) || name.ends_with("inv_freq") || contains(name, ".rotary_emb.")) continue;
    if (!is_other_head(name)) {
      throw BadInput(
          fmt::format("{}: config.json has no use for the tensor {}, so it describes another model. Use the "
                      "weights' own config.json; --layers takes a slice.",
                      folder, in_quotes(name)));
    }
    ++of_other_heads;
  }
  if (of_other_heads > 0) {
    warnings.add(fmt::format(
        "{}: the language model has no use for {} of the tensors, which belong to another head or an encoder "
        "and are neither trained nor saved",
        folder, of_other_heads));
  }
}

void PretrainedWeights::check(const TensorSpec& tensor, const std::string& folder) const {
  const auto found = stored_.find(tensor.name);
  if (found == stored_.end()) throw BadInput(fmt::format("{}: the weights lack {}", folder, tensor.name));
  const StoredTensor& stored = found->second;
  const std::string subject = fmt::format("{}: {}", stored.file->name(), tensor.name);
  if (!stored.is_float())
    throw BadInput(
        fmt::format("{} is {}; F32, BF16 and F16 are supported", subject, in_quotes(stored.dtype)));
  if (stored.shape != tensor.shape) {
    throw BadInput(fmt::format("{} has shape {}, and config.json needs {}", subject, brief(stored.shape),
                               brief(tensor.shape)));
  }
}

void PretrainedWeights::check_tied_head(const std::string& folder) const {
  if (!stored_.contains(kHeadName)) return;
  TensorSpec head = needed_.front();
  head.name = kHeadName;
  check(head, folder);
  if (digest_of(head) == digest_of(needed_.front())) return;
  throw BadInput(
      fmt::format("{}: tie_word_embeddings is true, but {} differs from the embedding; set it to false",
                  folder, kHeadName));
}

std::string PretrainedWeights::digest_of(const TensorSpec& tensor) const {
  Digest digest;
  read(tensor, 0, tensor.elements(),
       [&](int64_t /*first*/, std::span<const float> values) { digest.add(bytes_of(values)); });
  return digest.hex();
}

std::vector<std::string> PretrainedWeights::tensor_digests(size_t first, size_t stride) const {
  std::vector<std::string> digests;
  for (size_t i = first; i < needed_.size(); i += stride) digests.push_back(digest_of(needed_[i]));
  return digests;
}

std::string PretrainedWeights::digest(const std::vector<std::vector<std::string>>& by_rank) {
  Digest digest;
  for (size_t round = 0; round < by_rank.front().size(); ++round) {
    for (const std::vector<std::string>& digests : by_rank) {
      if (round < digests.size()) digest.add(digests[round]);
    }
  }
  return digest.hex();
}

}  // namespace accelbench
