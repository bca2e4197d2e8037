#include "python/hub_cache.hpp"

#include <algorithm>

#include "data/pretrained_weights.hpp"
#include "data/tokeniser_files.hpp"
#include "python/cache_entry.hpp"
#include "util/host.hpp"
#include "util/launch.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace fs = std::filesystem;
namespace {

std::optional<fs::path> folder_variable(const std::string& name) {
  const std::string value = environment_variable(name).value_or("");
  if (value.empty()) return std::nullopt;
  return value.starts_with("~/") ? environment_variable("HOME").value_or("") + value.substr(1) : value;
}

bool is_commit(std::string_view text) {
  return text.size() == 40 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// Words that the Hub allows in names, with slashes between them.
bool is_hub_path(const std::string& text) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || contains("_.-/", std::string(1, static_cast<char>(c)));
  };
  return !text.empty() && std::ranges::all_of(text, is_allowed) && !contains(text, "..") &&
         !contains("/" + text, "/.") && !contains("/" + text + "/", "//");
}

fs::path repository_folder(const HubName& name) {
  return hub_cache_folder() / ("models--" + replaced(name.repository, "/", "--"));
}

}  // namespace

std::optional<HubName> hub_name(const std::string& text) {
  const size_t at = text.find('@');
  HubName name{text.substr(0, at), at == std::string::npos ? "" : text.substr(at + 1)};
  if (!is_hub_path(name.repository) || std::ranges::count(name.repository, '/') != 1) return std::nullopt;
  if (at != std::string::npos && !is_hub_path(name.revision)) return std::nullopt;
  for (const char* extension : {".json", ".safetensors", ".bin", ".pt", ".gguf", ".model"}) {
    if (has_extension(name.repository, extension)) return std::nullopt;
  }
  std::error_code ignored;
  if (fs::is_directory(*fs::path(text).begin(), ignored)) return std::nullopt;
  return name;
}

fs::path hub_cache_folder() {
  for (const char* name : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
    if (const auto folder = folder_variable(name)) return *folder;
  }
  return folder_variable("HF_HOME").value_or(user_cache_folder() / "huggingface") / "hub";
}

bool is_hub_offline() {
  std::string value = lowercase(environment_variable("HF_HUB_OFFLINE").value_or(""));
  if (value.empty()) value = lowercase(environment_variable("TRANSFORMERS_OFFLINE").value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

std::optional<std::string> cached_commit(const HubName& name) {
  if (is_commit(name.revision)) return name.revision;
  const std::string commit =
      first_line(repository_folder(name) / "refs" / (name.revision.empty() ? "main" : name.revision));
  return is_hub_path(commit) ? std::optional(commit) : std::nullopt;
}

fs::path snapshot_folder(const HubName& name, const std::string& commit) {
  return repository_folder(name) / "snapshots" / commit;
}

std::optional<std::string> missing_essential(const fs::path& snapshot, HubPart part) {
  std::error_code ignored;
  if (part == HubPart::tokeniser && !has_tokeniser(snapshot)) return "tokenizer.json";
  // With its vocabulary alone, a tokeniser loses its special tokens and its template.
  if (part != HubPart::config && has_tokeniser(snapshot) &&
      !fs::exists(snapshot / "tokenizer_config.json", ignored))
    return "tokenizer_config.json";
  if (part == HubPart::tokeniser) return std::nullopt;
  const fs::path config = snapshot / "config.json";
  if (!fs::exists(config, ignored)) return "config.json";
  if (part == HubPart::config) return std::nullopt;
  try {
    const ModelSource model{
        .config_json = dump_json(read_json(config)), .config_path = config, .weights_folder = snapshot};
    for (const fs::path& file : weight_files_of(model)) {
      if (!fs::exists(file, ignored)) return file.filename().string();
    }
  } catch (const BadInput&) {
    return std::string(kWeightsFileName);
  }
  return std::nullopt;
}

}  // namespace accelbench
