// Telling a secret from an ordinary value.
#pragma once

#include <string_view>

namespace accelbench::suite {

/// Of letters and digits in a token. No name, such as hf_llama_finetune, has so long a run.
inline constexpr size_t kShortestTokenRun = 20;

/// Whether the value of an option, variable or key of that name is a token, key or password.
bool is_secret(std::string_view name, std::string_view value);
/// Whether a word has the shape of a well-known service's token, whatever it is called.
bool looks_like_token(std::string_view word);

}  // namespace accelbench::suite
