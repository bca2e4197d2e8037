// Keeping secrets out of what a suite writes and prints. Each becomes ***, and masking twice changes nothing.
#pragma once

#include <string>
#include <string_view>

#include "analysis/suite/words.hpp"

namespace accelbench::suite {

inline constexpr std::string_view kMask = "***";

/// Masks `--name value`, `name=value`, `"name": "value"`, headers, URLs' credentials and well-known tokens.
/// What it hides is added to `found`.
std::string masked(std::string_view text, Words* found = nullptr);
/// The same for a command's words, where a value is a whole word, whatever it holds.
Words masked_words(Words words, Words* found = nullptr);

}  // namespace accelbench::suite
