#include "data/tokeniser_files.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "util/input_file.hpp"
#include "util/limits.hpp"

namespace accelbench {
namespace fs = std::filesystem;
namespace {

/// Without one of these, Transformers would make a tokeniser with no vocabulary.
constexpr std::array kVocabularies{
    "vocab.json",      "vocab.txt",   "spiece.model",   "sentencepiece.bpe.model",
    "tokenizer.model", "tekken.json", "tiktoken.model", "tokenizer.json"};
constexpr const char* kTemplatesFolder = "additional_chat_templates";

}  // namespace

const std::vector<std::string>& tokeniser_patterns() {
  // The vocabularies come last, so that a download which is cut short leaves no tokeniser.
  static const std::vector<std::string> kPatterns = [] {
    std::vector<std::string> patterns{"tokenizer_config.json",
                                      "special_tokens_map.json",
                                      "added_tokens.json",
                                      "chat_template.jinja",
                                      "chat_template.json",
                                      std::string(kTemplatesFolder) + "/*.jinja",
                                      "merges.txt"};
    patterns.insert(patterns.end(), kVocabularies.begin(), kVocabularies.end());
    return patterns;
  }();
  return kPatterns;
}

std::vector<fs::path> tokeniser_names_in(const fs::path& folder) {
  std::vector<fs::path> names;
  if (folder.empty()) return names;
  for (const fs::path& below : {fs::path(), fs::path(kTemplatesFolder)}) {
    std::error_code no_folder;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder / below, no_folder)) {
      const fs::path name = below / entry.path().filename();
      const auto matches = [&](const std::string& pattern) {
        return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
      };
      if (std::ranges::any_of(tokeniser_patterns(), matches)) names.push_back(name);
    }
  }
  return names;
}

bool has_tokeniser(const fs::path& folder) {
  std::error_code ignored;
  return !folder.empty() && std::ranges::any_of(kVocabularies, [&](const char* name) {
    return fs::exists(folder / name, ignored);
  });
}

TokeniserFiles read_tokeniser(const fs::path& folder, const std::string& name) {
  if (!has_tokeniser(folder)) return {name};
  TokeniserFiles files{name, folder};
  for (const fs::path& file : tokeniser_names_in(folder))
    files.contents[file] = InputFile(folder / file, limits::kJsonBytes).bytes();
  return files;
}

}  // namespace accelbench
