// Text for --data: tokenised by Transformers in a child process, once, and cached by content.
#pragma once

#include "data/tokenised_file.hpp"
#include "data/tokeniser_files.hpp"

namespace accelbench {

struct TextSettings {
  std::string python;
  const TokeniserFiles& tokeniser;
  bool assistant_only = false;
};

/// Throws BadInput, naming the place in `file`, for a bad row anywhere in it.
TokenisedFile tokenise(const SourceFile& file, const TextSettings& settings, const Job& job);

}  // namespace accelbench
