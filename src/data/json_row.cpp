#include "data/json_row.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "accelbench/error.hpp"
#include "data/packed_row.hpp"
#include "util/fields.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// A tokeniser that returns tensors wraps its row in a batch of one.
const Json& unbatched(const Json& value) {
  return value.is_array() && value.size() == 1 && value.front().is_array() ? value.front() : value;
}

double number_or_nan(const Json& item) {
  if (item.is_boolean()) return item.get<bool>() ? 1 : 0;
  return item.is_number() ? item.get<double>() : NAN;
}

std::vector<int64_t> integers(const Fields& fields, const std::string& key) {
  const Json* list = fields.array(key);
  if (list == nullptr) return {};
  std::vector<int64_t> values;
  values.reserve(unbatched(*list).size());
  for (const Json& item : unbatched(*list)) {
    const double value = number_or_nan(item);
    if (!(std::abs(value) < 1e15) || value != std::floor(value))
      fields.refuse(key, brief(item) + " is not a whole number");
    values.push_back(static_cast<int64_t>(value));
  }
  return values;
}

/// Trainers differ in what they call these, so a key is judged by its name and by its value.
void refuse_unread_key(const Fields& fields, const std::string& key, int64_t tokens) {
  // The first five are read. The others come from tokenisers, and no model that we train looks at them.
  constexpr std::array<std::string_view, 8> kKnown{"input_ids",           "labels",          "attention_mask",
                                                   "completion_mask",     "assistant_masks", "token_type_ids",
                                                   "special_tokens_mask", "word_ids"};
  if (std::ranges::find(kKnown, key) != kKnown.end() || marks_sequences(key)) return;
  const Json& value = unbatched(fields.json().at(key));
  if (key == "is_causal" && value == false) fields.refuse(key, "only causal attention is supported");
  if (key.ends_with("_embeds") || key.starts_with("pixel_values"))
    fields.refuse(key, "only tokens are supported as inputs");
  // A number iterates as a list of itself.
  const auto is_number = [](const Json& item) { return !std::isnan(number_or_nan(item)); };
  if (value.empty() || value.is_object() || !std::all_of(value.begin(), value.end(), is_number)) return;

  const bool is_all_ones =
      std::all_of(value.begin(), value.end(), [](const Json& item) { return number_or_nan(item) == 1; });
  if (key.ends_with("weight") || key.ends_with("weights") || key == "loss_scale") {
    if (!is_all_ones)
      fields.refuse(key, "a weighted loss is not supported; remove it to weigh all targets alike");
    return;
  }
  if (!value.is_array()) return;
  if (contains(key, "seq_len") || contains(key, "seqlen")) {
    const bool is_one_sequence = value == Json::array({tokens}) || value == Json::array({0, tokens});
    if (!is_one_sequence)
      fields.refuse(key, "packed sequences must be marked by seq_lengths or position_ids");
  } else if (contains(key, "mask")) {
    if (is_all_ones) return;
    fields.refuse(
        key,
        "trainers differ on whether such a mask is shifted by one; give completion_mask, with a 1 at "
        "each token to be predicted");
  } else if (key == "shift_labels") {
    fields.refuse(key, "give labels, which are not shifted");
  } else if (std::ssize(value) == tokens && tokens > 1) {
    fields.refuse(
        key,
        "it has a value for each token, and accelbench does not read it; remove it if the loss does "
        "not depend on it");
  }
}

/// Of the tokens from `first` to `end`, counted from `first`. All the keys that mark sequences must agree.
std::vector<int64_t> starts_of_row(const Fields& fields, int64_t tokens, int64_t first, int64_t end) {
  std::vector<int64_t> agreed;
  std::string witness;
  for (const auto& [key, value] : fields.json().items()) {
    if (!marks_sequences(key) || value.is_null() || value.is_number()) continue;
    const std::vector<int64_t> values = integers(fields, key);
    std::vector<int64_t> starts;
    try {
      starts = sequence_starts(key, values, tokens);
    } catch (const BadInput& error) {
      fields.refuse(key, error.what());
    }
    std::erase_if(starts, [&](int64_t start) { return start <= first || start >= end; });
    for (int64_t& start : starts) start -= first;
    if (!witness.empty() && starts != agreed) fields.refuse(key, "it marks other sequences than " + witness);
    agreed = starts;
    witness = key;
  }
  return agreed;
}

}  // namespace

Sample parse_json_row(std::string_view line, const std::string& place) {
  const Json json = parse_json(line, place);
  const Fields fields(json, place);
  if (fields.find("input_ids") == nullptr)
    fields.refuse("input_ids", "each line needs it, since the first has it");
  Sample row{integers(fields, "input_ids")};
  const int64_t tokens = std::ssize(row.ids);
  for (const auto& [key, value] : json.items()) {
    if (!value.is_null()) refuse_unread_key(fields, key, tokens);
  }

  const auto per_token = [&](const std::string& key) {
    std::vector<int64_t> values = integers(fields, key);
    if (fields.find(key) != nullptr && std::ssize(values) != tokens)
      throw BadInput(
          fmt::format("{}: {} has {} entries and input_ids has {}", place, key, values.size(), tokens));
    return values;
  };
  row.labels = per_token("labels");
  const bool has_own_labels = !row.labels.empty();
  for (const char* key : {"completion_mask", "assistant_masks"}) {
    const std::vector<int64_t> mask = per_token(key);
    if (!mask.empty() && row.labels.empty()) row.labels = row.ids;
    for (size_t i = 0; i < mask.size(); ++i) {
      if (mask[i] != 0 && mask[i] != 1) fields.refuse(key, "it must hold only zeros and ones");
      if (mask[i] == 0) row.labels[i] = kIgnoredLabel;
    }
  }

  std::vector<int64_t> seen = per_token("attention_mask");
  if (!seen.empty() && row.labels.empty()) row.labels = row.ids;
  if (seen.empty()) seen.assign(tokens, 1);
  const auto first = std::ranges::find(seen, 1) - seen.begin();
  const auto end = first + std::ranges::count(seen, 1);
  for (int64_t i = 0; i < tokens; ++i) {
    if (seen[i] != (i >= first && i < end ? 1 : 0))
      fields.refuse("attention_mask", "it must be one run of ones, with zeros only at the ends");
    if (has_own_labels && i > 0 && seen[i] == 0 && row.labels[i] != kIgnoredLabel)
      fields.refuse("labels", "Transformers would train on the padding; put -100 where attention_mask is 0");
  }
  row.starts = starts_of_row(fields, tokens, first, end);
  if (!row.starts.empty() && row.labels.empty()) row.labels = row.ids;
  for (const int64_t start : row.starts) row.labels[first + start] = kIgnoredLabel;
  for (std::vector<int64_t>* list : {&row.ids, &row.labels}) {
    if (!list->empty()) *list = {list->begin() + first, list->begin() + end};
  }
  return row;
}

}  // namespace accelbench
