// Low-rank adapters as PEFT's, with no dropout: y = W x + (alpha / rank) B A x, with W frozen.
#pragma once

#include <array>
#include <cstdint>
#include <set>

#include "util/names.hpp"

namespace accelbench {

enum class LoraTarget { q, k, v, o, gate, up, down };
template <>
inline constexpr auto kNames<LoraTarget> =
    std::array{"q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"};

struct Lora {
  int64_t rank;
  double alpha;
  std::set<LoraTarget> targets;

  double scale() const { return alpha / static_cast<double>(rank); }
  std::vector<std::string> target_names() const;
};

/// Takes names such as "q_proj", "q" or "all-linear", which commas may separate. Throws BadOption.
std::set<LoraTarget> parse_lora_targets(const std::vector<std::string>& words);

}  // namespace accelbench
