#include <algorithm>

#include "data/dataset.hpp"

namespace accelbench {

int64_t Sample::target_count() const {
  if (labels.empty()) return 0;
  return std::ssize(labels) - 1 - std::count(labels.begin() + 1, labels.end(), kIgnoredLabel);
}

int64_t Sample::tokens_to_last_target() const {
  int64_t length = std::ssize(labels);
  while (length > 0 && labels[length - 1] == kIgnoredLabel) --length;
  return length;
}

int64_t Sample::used_tokens() const { return std::max(real_tokens, tokens_to_last_target()); }

std::vector<std::pair<int64_t, int64_t>> Sample::sequences(int64_t tokens) const {
  std::vector<std::pair<int64_t, int64_t>> found;
  int64_t start = 0;
  for (const int64_t end : starts) {
    if (end >= tokens) break;
    found.emplace_back(std::exchange(start, end), end);
  }
  if (start < tokens) found.emplace_back(start, tokens);
  return found;
}

}  // namespace accelbench
