// What is saved beside a model's weights and config, so that Transformers' pipeline() can use it.
#pragma once

#include <set>

#include "data/tokeniser_files.hpp"
#include "job/model_source.hpp"

namespace accelbench {

inline constexpr std::string_view kGenerationConfigName = "generation_config.json";

struct ModelCompanions {
  TokeniserFiles tokeniser;
  Json generation_config;         ///< the model's own, or null
  std::set<int64_t> stop_tokens;  ///< those that end the texts and turns that it is trained on
  std::string base_revision;      ///< the commit, if the model was asked for at a revision

  /// By their paths in `folder`. A tokeniser that is read from there stays as it is.
  std::map<std::filesystem::path, std::string> files_for(const std::filesystem::path& folder,
                                                         const ModelSource& model) const;
};

}  // namespace accelbench
