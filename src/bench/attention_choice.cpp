#include "bench/attention_choice.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace accelbench {
namespace {

/// A smaller gain may be noise, which would make two runs of one job differ.
constexpr double kLeastGain = 1.03;

std::string key_of(const AttentionVariant& variant) {
  return concat(name_of(variant.back_end), "/", name_of(variant.layout()));
}

}  // namespace

std::optional<AttentionVariant> AttentionChooser::fastest(const std::vector<AttentionVariant>& variants,
                                                          const Trial& trial) {
  Json own{{"times", Json::object()}, {"order", Json::array()}, {"failures", Json::object()}};
  for (const AttentionVariant& variant : variants) {
    const std::string back_end = name_of(variant.back_end);
    if (has_failed(variant.back_end) || own["failures"].contains(back_end)) continue;
    try {
      const double seconds = trial(variant);
      own["times"][key_of(variant)] = seconds;
      own["order"].push_back({back_end, variant.repeats_kv_heads});
    } catch (const RunFailed& failure) {
      own["failures"][back_end] = failure.what();
    }
  }

  const std::vector<Json> all = ranks_.exchange(own);
  for (size_t rank = 0; rank < all.size(); ++rank) {
    for (const auto& item : all[rank]["failures"].items()) {
      failures_.emplace(
          *value_named<AttentionKernel>(item.key()),
          concat(item.key(), " attention failed", all.size() > 1 ? concat(" on rank ", rank) : "", ": ",
                 item.value().get<std::string>()));
    }
  }
  std::vector<AttentionVariant> usable;
  for (const Json& tried : all.front()["order"]) {
    const AttentionVariant variant{*value_named<AttentionKernel>(tried[0].get<std::string>()), tried[1]};
    const auto ran = [&](const Json& other) { return other["times"].contains(key_of(variant)); };
    if (!has_failed(variant.back_end) && std::ranges::all_of(all, ran)) usable.push_back(variant);
  }
  if (usable.empty()) return std::nullopt;
  const auto seconds = [&](const AttentionVariant& variant) {
    return all.front()["times"][key_of(variant)].get<double>();
  };
  const AttentionVariant best = std::ranges::min(usable, {}, seconds);
  return seconds(usable.front()) > kLeastGain * seconds(best) ? best : usable.front();
}

std::vector<std::string> AttentionChooser::failures() const {
  std::vector<std::string> sentences;
  sentences.reserve(failures_.size());
  for (const auto& [back_end, sentence] : failures_) sentences.push_back(sentence);
  return sentences;
}

}  // namespace accelbench
