#include "data/packed_row.hpp"

#include <algorithm>
#include <map>

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

enum class Marks { lengths, offsets, starts, positions, indices };

const std::map<std::string, Marks>& marks_by_key() {
  static const std::map<std::string, Marks> kMarks{
      {"seq_lengths", Marks::lengths},   {"seq_lens", Marks::lengths},      {"cu_seqlens", Marks::offsets},
      {"cu_seq_lens_q", Marks::offsets}, {"cu_seq_lens_k", Marks::offsets}, {"seq_start_id", Marks::starts},
      {"seq_idx", Marks::indices},       {"position_ids", Marks::positions}};
  return kMarks;
}

/// Transformers starts another sequence wherever the positions do not rise by one.
std::vector<int64_t> breaks_in(std::span<const int64_t> values, int64_t usual_rise, int64_t tokens) {
  if (std::ssize(values) != tokens)
    throw BadInput(fmt::format("it has {} entries and input_ids has {}", values.size(), tokens));
  std::vector<int64_t> starts;
  for (int64_t i = 1; i < tokens; ++i) {
    if (values[i] != values[i - 1] + usual_rise) starts.push_back(i);
  }
  return starts;
}

}  // namespace

bool marks_sequences(const std::string& key) { return marks_by_key().contains(key); }

std::vector<int64_t> sequence_starts(const std::string& key, std::span<const int64_t> values,
                                     int64_t tokens) {
  const Marks marks = marks_by_key().at(key);
  if (marks == Marks::positions || marks == Marks::indices)
    return breaks_in(values, marks == Marks::positions ? 1 : 0, tokens);
  std::vector<int64_t> offsets(values.begin(), values.end());
  if (marks == Marks::starts) offsets.push_back(tokens);
  if (marks == Marks::lengths) {
    offsets = {0};
    for (const int64_t length : values)
      offsets.push_back(std::clamp<int64_t>(offsets.back() + length, -1, tokens + 1));
  }
  if (offsets.empty() || offsets.front() != 0 || offsets.back() != tokens ||
      !std::ranges::is_sorted(offsets)) {
    throw BadInput(fmt::format("they must {} the length of input_ids, {}",
                               marks == Marks::lengths ? "add up to" : "rise from 0 to", tokens));
  }
  std::erase_if(offsets, [&](int64_t offset) { return offset == 0 || offset == tokens; });
  offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
  return offsets;
}

}  // namespace accelbench
