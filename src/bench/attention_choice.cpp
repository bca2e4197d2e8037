#include "bench/attention_choice.hpp"

#include <algorithm>

#include "util/text.hpp"

namespace accelbench {
namespace {

/// A smaller gain may be noise, which would make two runs of one job differ.
constexpr double kLeastGain = 1.03;

std::string label_of(const AttentionVariant& variant) {
  return fmt::format("{} attention with {} K/V heads", name_of(variant.back_end), name_of(variant.layout()));
}

/// One entry for each variant that was tried, with its `seconds` or its `failure`.
Json try_each(const std::vector<AttentionVariant>& variants, const AttentionChooser::Trial& trial,
              std::set<AttentionKernel>& failed) {
  Json outcomes = Json::array();
  for (const AttentionVariant& variant : variants) {
    if (failed.contains(variant.back_end)) continue;
    Json outcome{{"back_end", variant.back_end}, {"repeats", variant.repeats_kv_heads}};
    try {
      const double seconds = trial(variant);
      outcome["seconds"] = seconds;
    } catch (const WrongResults& failure) {
      outcome.update({{"failure", failure.what()}, {"is_wrong", true}});
    } catch (const RunFailed& failure) {
      outcome["failure"] = failure.what();
      failed.insert(variant.back_end);
    }
    outcomes.push_back(outcome);
  }
  return outcomes;
}

AttentionVariant variant_of(const Json& outcome) { return {outcome["back_end"], outcome["repeats"]}; }

}  // namespace

std::optional<AttentionVariant> AttentionChooser::fastest(const std::vector<AttentionVariant>& variants,
                                                          const Trial& trial) {
  const std::vector<Json> by_rank = ranks_.exchange(try_each(variants, trial, failed_));
  std::map<std::string, size_t> successes;
  for (size_t rank = 0; rank < by_rank.size(); ++rank) {
    for (const Json& outcome : by_rank[rank]) {
      const AttentionVariant variant = variant_of(outcome);
      if (outcome.contains("seconds")) {
        ++successes[label_of(variant)];
        continue;
      }
      const bool is_wrong = outcome.contains("is_wrong");
      if (!is_wrong) failed_.insert(variant.back_end);
      const std::string what = is_wrong ? label_of(variant) + " gives WRONG RESULTS"
                                        : name_of(variant.back_end) + " attention failed";
      failures_.emplace(
          what, fmt::format("{}{}: {}", what, by_rank.size() > 1 ? fmt::format(" on rank {}", rank) : "",
                            outcome["failure"].get<std::string>()));
    }
  }

  std::vector<Json> usable;
  for (const Json& outcome : by_rank.front()) {
    const AttentionVariant variant = variant_of(outcome);
    if (!has_failed(variant.back_end) && successes[label_of(variant)] == by_rank.size())
      usable.push_back(outcome);
  }
  if (usable.empty()) return std::nullopt;
  const auto seconds = [](const Json& outcome) { return outcome["seconds"].get<double>(); };
  const Json& best = *std::ranges::min_element(usable, {}, seconds);
  return variant_of(seconds(usable.front()) > kLeastGain * seconds(best) ? best : usable.front());
}

std::vector<std::string> AttentionChooser::failures() const {
  std::vector<std::string> sentences;
  sentences.reserve(failures_.size());
  for (const auto& [what, sentence] : failures_) sentences.push_back(sentence);
  return sentences;
}

}  // namespace accelbench
