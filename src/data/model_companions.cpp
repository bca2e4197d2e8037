#include "data/model_companions.hpp"

#include <algorithm>

#include "util/output_file.hpp"

namespace accelbench {
namespace fs = std::filesystem;
namespace {

/// Generation must stop at the tokens that the model has learned to end with.
Json generation_json(const ModelCompanions& companions, const ModelSource& model) {
  Json json = companions.generation_config;
  if (!json.is_object()) {
    json = Json::object();
    const Json config = Json::parse(model.config_json);
    for (const char* key : {"bos_token_id", "eos_token_id", "pad_token_id"}) {
      if (!config.value(key, Json()).is_null()) json[key] = config[key];
    }
  }
  for (const int64_t token : companions.stop_tokens) {
    Json& ends = json["eos_token_id"];
    if (std::find(ends.begin(), ends.end(), token) != ends.end()) continue;
    if (!ends.is_null() && !ends.is_array()) ends = Json::array({ends});
    ends.push_back(token);
  }
  return json;
}

}  // namespace

std::map<fs::path, std::string> ModelCompanions::files_for(const fs::path& folder,
                                                           const ModelSource& model) const {
  std::map<fs::path, std::string> files;
  if (!same_file(tokeniser.folder, folder)) files = tokeniser.contents;
  const bool has_generation = !tokeniser.folder.empty() || generation_config.is_object();
  if (has_generation && !same_file(model.weights_folder, folder))
    files[kGenerationConfigName] = dump_json(generation_json(*this, model));
  return files;
}

}  // namespace accelbench
