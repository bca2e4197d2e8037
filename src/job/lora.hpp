// Low-rank adapters as PEFT's, with no dropout: y = W x + (alpha / rank) B A x, with W frozen.
#pragma once

#include <array>
#include <cstdint>
#include <set>

#include "accelbench/model_spec.hpp"
#include "util/names.hpp"

namespace accelbench {

/// In a mixture, each expert's gate, up and down get adapters of their own.
enum class LoraTarget { q, k, v, o, gate, up, down, qkv, gate_up, router };
template <>
inline constexpr auto kNames<LoraTarget> =
    std::array{"q_proj",  "k_proj",    "v_proj",   "o_proj",       "gate_proj",
               "up_proj", "down_proj", "qkv_proj", "gate_up_proj", "router"};

struct Lora {
  int64_t rank;
  double alpha;
  std::set<LoraTarget> targets;

  double scale() const { return alpha / static_cast<double>(rank); }
  bool adapts_mlp() const {
    return targets.contains(LoraTarget::gate) || targets.contains(LoraTarget::up) ||
           targets.contains(LoraTarget::down) || targets.contains(LoraTarget::gate_up);
  }
  std::vector<std::string> target_names() const;
  /// As PEFT's target_modules names them in this model.
  std::vector<std::string> peft_targets(const ModelSpec& model) const;
};

/// Takes names such as "q_proj", "q" or "all-linear", which commas may separate. Throws BadOption.
std::set<LoraTarget> parse_lora_targets(const std::vector<std::string>& words);

/// PEFT's names, as parse_lora_targets takes them. `has_parameters` says that some name the experts' weights.
std::vector<std::string> from_peft_targets(const std::vector<std::string>& names,
                                           bool has_parameters = false);

/// The targets that were asked for, or else the queries and values. Throws BadOption if the model lacks one.
std::set<LoraTarget> lora_targets_in(const ModelSpec& model,
                                     const std::optional<std::set<LoraTarget>>& asked);

}  // namespace accelbench
