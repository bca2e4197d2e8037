#include "data/padding.hpp"

#include <algorithm>

#include "util/fields.hpp"

namespace accelbench {
namespace {

template <typename Iterator>
int64_t run_length(const Iterator& first, const Iterator& last) {
  return std::find_if(first, last, [&](int64_t id) { return id != *first; }) - first;
}

/// The key holds a token or a list of them.
void add_tokens(const Fields& config, const std::string& key, std::set<int64_t>& tokens) {
  const Json* value = config.find(key);
  if (value == nullptr) return;
  // A number iterates as a list of itself.
  for (const Json& id : *value) {
    if (id.is_number_unsigned()) tokens.insert(id.get<int64_t>());
  }
}

}  // namespace

PaddingRule::PaddingRule(const ModelSource& model) {
  const auto read = [&](const Json& json, const std::string& source) {
    const Fields config(json, source);
    for (const char* key : {"pad_token_id", "eos_token_id"}) add_tokens(config, key, fillers_);
    for (const char* key : {"bos_token_id", "eos_token_id"}) add_tokens(config, key, markers_);
  };
  read(parse_json(model.config_json, model.name), model.name);
  const std::filesystem::path generation = model.weights_folder / "generation_config.json";
  std::error_code ignored;
  if (!model.weights_folder.empty() && std::filesystem::exists(generation, ignored))
    read(read_json(generation), generation.string());
  if (model.spec.pad_token) fillers_.insert(*model.spec.pad_token);
}

bool PaddingRule::is_padding(int64_t token, int64_t run, bool is_stream) const {
  return fillers_.contains(token) && (run > 1 || (!is_stream && !markers_.contains(token)));
}

int64_t PaddingRule::leading(std::span<const int64_t> ids, bool is_stream) const {
  const int64_t run = run_length(ids.begin(), ids.end());
  return run > 0 && is_padding(ids.front(), run, is_stream) ? run : 0;
}

int64_t PaddingRule::closing(std::span<const int64_t> ids, bool is_stream) const {
  const int64_t run = closing_run(ids);
  return run > 0 && is_padding(ids.back(), run, is_stream) ? run : 0;
}

int64_t closing_run(std::span<const int64_t> ids) { return run_length(ids.rbegin(), ids.rend()); }

std::optional<int64_t> apparent_pad_token(std::span<const int64_t> ids) {
  constexpr int64_t kShortestRun = 8;
  const int64_t run = closing_run(ids);
  if (run < kShortestRun || run == std::ssize(ids) || std::ranges::count(ids, ids.back()) != run)
    return std::nullopt;
  return ids.back();
}

}  // namespace accelbench
