// The files of a Transformers tokeniser, which we copy and digest and never interpret.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace accelbench {

/// Shell patterns, relative to a model's folder.
const std::vector<std::string>& tokeniser_patterns();

/// Those in `folder`, relative to it, whether or not they make a whole tokeniser.
std::vector<std::filesystem::path> tokeniser_names_in(const std::filesystem::path& folder);

bool has_tokeniser(const std::filesystem::path& folder);

struct TokeniserFiles {
  std::string name;              ///< as the user knows it, or the model that lacks one
  std::filesystem::path folder;  ///< empty if there is none
  std::map<std::filesystem::path, std::string> contents;
};

/// Throws BadInput for a file that cannot be read.
TokeniserFiles read_tokeniser(const std::filesystem::path& folder, const std::string& name);

}  // namespace accelbench
