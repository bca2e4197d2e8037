// Rows of JSON that hold several sequences. Trainers differ in how they mark them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace accelbench {

bool marks_sequences(const std::string& key);

/// From the values of such a key: where each sequence after the first starts, among `tokens`. Throws
/// BadInput, with the reason alone, if they do not describe that many.
std::vector<int64_t> sequence_starts(const std::string& key, std::span<const int64_t> values, int64_t tokens);

}  // namespace accelbench
