// Changes that leave text well formed more often than changes of bytes do, and so reach past its parser.
#pragma once

#include <random>
#include <string>

namespace accelbench::fuzz {

/// Replaces a number or a word, drops or repeats a line, damages a byte, or cuts the text short. The same
/// state of `random` gives the same change on any machine.
void mutate(std::string& text, std::mt19937& random);

}  // namespace accelbench::fuzz
