#include "analysis/serving/workloads.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "util/text.hpp"

namespace accelbench::serving {
namespace {

std::string tokens_text(double length) { return grouped(std::llround(length)); }

/// Such as fp8, q4_k_m or iq2_xs.
bool names_packaging(std::string_view word) {
  constexpr std::array<std::string_view, 17> kWords{"meta", "gguf", "f16",     "f32",   "fp16", "bf16",
                                                    "fp8",  "fp4",  "mxfp4",   "nvfp4", "int4", "int8",
                                                    "awq",  "gptq", "dynamic", "kv",    "hf"};
  if (word.starts_with("iq")) word.remove_prefix(1);
  return (word.size() > 1 && word[0] == 'q' && std::isdigit(word[1] & 0xff) != 0) ||
         std::ranges::find(kWords, word) != kWords.end();
}

/// Lengths that are drawn evenly up to a limit scatter by 0.58 of their mean, and so the mean of n by 0.58 /
/// sqrt(n).
double length_tolerance(const Point& point, std::optional<double> Point::* length) {
  const bool is_drawn = *(point.*length) != std::floor(*(point.*length)) && point.completed_requests > 0;
  if (!is_drawn) return kLengthTolerance;
  return std::clamp(3 * 0.58 / std::sqrt(*point.completed_requests), kLengthTolerance, 2 * kLengthTolerance);
}

}  // namespace

std::string model_key(const Point& point) {
  std::string name = lowercase(model_name(point)) + "-";
  // The dot of 7b.q4_0 parts two words, and that of 1.5b does not.
  for (size_t i = 0; i + 1 < name.size(); ++i) {
    if (name[i] == ' ' || (name[i] == '.' && std::isalpha(name[i + 1] & 0xff) != 0)) name[i] = '-';
  }
  std::string key;
  for (size_t start = 0, end = 0; start < name.size(); start = end + 1) {
    end = name.find('-', start);
    const std::string_view word = std::string_view(name).substr(start, end - start);
    if (!names_packaging(word)) key += word;
  }
  return key;
}

bool are_like_lengths(double first, double second, double tolerance) {
  return std::abs(first - second) <= tolerance * std::max(first, second);
}

std::string workload_difference(const Point& first, const Point& second) {
  if (first.scenario != second.scenario)
    return replaced(
        fmt::format("the scenarios, {} and {}", name_of(first.scenario), name_of(second.scenario)), "_", " ");
  if (!first.model.empty() && !second.model.empty() && first.model != second.model &&
      model_key(first) != model_key(second))
    return fmt::format("the models, {} and {}", model_name(first), model_name(second));
  for (const auto& [what, length] :
       {std::pair("input", &Point::input_len), std::pair("output", &Point::output_len)}) {
    if (first.*length && second.*length &&
        !are_like_lengths(*(first.*length), *(second.*length),
                          std::max(length_tolerance(first, length), length_tolerance(second, length))))
      return fmt::format("the {} lengths, {} and {}", what, tokens_text(*(first.*length)),
                         tokens_text(*(second.*length)));
  }
  if (first.depth.value_or(0) == second.depth.value_or(0)) return "";
  return fmt::format("the depths of context, {} and {}", grouped(first.depth.value_or(0)),
                     grouped(second.depth.value_or(0)));
}

std::vector<std::string> unknown_facts(const Point& first, const Point& second) {
  std::vector<std::string> facts;
  if (first.model.empty() || second.model.empty()) facts.emplace_back("model");
  // One stream's decoding has no prompt.
  if ((!first.input_len || !second.input_len) && first.scenario != Scenario::single_stream)
    facts.emplace_back("input length");
  if (!first.output_len || !second.output_len) facts.emplace_back("output length");
  return facts;
}

std::vector<Points> by_workload(const std::vector<Point>& points) {
  std::vector<Points> groups;
  for (const Point& point : points) {
    if (!point.has_speed()) continue;
    const auto found = std::ranges::find_if(
        groups, [&](const Points& group) { return workload_difference(*group.front(), point).empty(); });
    (found == groups.end() ? groups.emplace_back() : *found).push_back(&point);
  }
  return groups;
}

std::string model_name(const Point& point) {
  // The Hub's cache keeps a model in models--OWNER--NAME/snapshots/COMMIT.
  const bool is_file = has_extension(point.model, ".gguf");
  std::string name =
      point.model.substr(0, is_file ? point.model.size() - 5 : point.model.find("/snapshots/"));
  name.erase(name.find_last_not_of('/') + 1);
  name.erase(0, name.find_last_of("/\\") + 1);
  return name.starts_with("models--") ? name.substr(name.rfind("--") + 2) : name;
}

std::string workload_text(const Point& point) {
  std::vector<std::string> lengths;
  if (point.input_len) lengths.push_back(tokens_text(*point.input_len) + " tokens in");
  if (point.output_len)
    lengths.push_back(tokens_text(*point.output_len) + (point.input_len ? " out" : " tokens out"));
  std::vector<std::string> parts{model_name(point), join(lengths, " and ")};
  if (point.depth > 0) parts.push_back(fmt::format("after {} of context", grouped(*point.depth)));
  std::erase(parts, "");
  return join(parts);
}

std::string load_text(const Point& point) {
  std::vector<std::string> parts;
  if (const std::optional<int64_t> count = point.concurrency)
    parts.push_back(fmt::format("{} request{} at a time", grouped(*count), count == 1 ? "" : "s"));
  if (const std::optional<double> rate = point.request_rate)
    parts.push_back(fmt::format("{:g} request{} a second", *rate, rate == 1 ? "" : "s"));
  return join(parts);
}

std::set<std::string> varied_settings(const Points& points) {
  std::set<std::string> varied;
  std::map<std::string_view, std::string_view> first;
  for (const Point* point : points) {
    for (const auto& [key, value] : point->settings) {
      if (first.emplace(key, value).first->second != value) varied.insert(key);
    }
  }
  return varied;
}

std::string settings_text(const Point& point, const std::set<std::string>& keys) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : point.settings) {
    if (keys.contains(key)) parts.push_back(fmt::format("{}={}", key, value));
  }
  return join(parts, " ");
}

bool LatencyLimit::can_judge(const Point& point) const {
  return (!ttft_ms || point.ttft_ms.at(statistic)) && (!tpot_ms || point.tpot_ms.at(statistic));
}

bool LatencyLimit::is_met_by(const Point& point) const {
  return can_judge(point) && (!ttft_ms || point.ttft_ms.at(statistic) <= ttft_ms) &&
         (!tpot_ms || point.tpot_ms.at(statistic) <= tpot_ms);
}

std::string LatencyLimit::text() const {
  constexpr std::array kWords{"a mean", "a median", "a 90th percentile", "a 99th percentile"};
  std::vector<std::string> parts;
  if (ttft_ms) parts.push_back(fmt::format("{:g} ms to the first token", *ttft_ms));
  if (tpot_ms) parts.push_back(fmt::format("{:g} ms a token", *tpot_ms));
  return fmt::format("{} of {}", kWords.at(static_cast<size_t>(statistic)), join(parts, " and "));
}

const Point* best_point(const Points& points, const LatencyLimit& limit) {
  const Point* best = nullptr;
  for (const Point* point : points) {
    if (!point->has_speed() || !limit.is_met_by(*point)) continue;
    if (best == nullptr || point->output_per_device() > best->output_per_device()) best = point;
  }
  return best;
}

}  // namespace accelbench::serving
