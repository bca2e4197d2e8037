// Telling a secret from an ordinary value.
#pragma once

#include <string_view>

namespace accelbench::suite {

/// Whether the value of an option, variable or key of that name is a token, key or password.
bool is_secret(std::string_view name, std::string_view value);
/// Whether a word has the shape of a well-known service's token, whatever it is called.
bool looks_like_token(std::string_view word);

}  // namespace accelbench::suite
