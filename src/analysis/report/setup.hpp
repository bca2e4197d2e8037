// What sets one run apart from another, for naming runs and for finding those that belong together.
#pragma once

#include <array>
#include <string>

#include "analysis/compare/run_file.hpp"

namespace accelbench::report {

/// In the order in which a name lists them. Those from `device` on are details.
enum class Facet {
  accelerator,
  model,
  length,
  lora,
  precision,
  kernels,
  batch,
  ranks,
  parallel,
  recompute,
  fault,
  device,
  accumulation,
  threads,
  attention,
  kv_heads,
  switches,
  data,
  seed
};
inline constexpr size_t kFacets = static_cast<size_t>(Facet::seed) + 1;

struct Trait {
  std::string text;      ///< for people; empty where there is nothing to say
  std::string identity;  ///< what must match, if that is not the text
};

class Setup {
 public:
  Setup() = default;
  explicit Setup(const RunFile& file);

  const std::string& text(Facet facet) const { return traits_[static_cast<size_t>(facet)].text; }
  std::string key(Facet facet) const {
    const Trait& trait = traits_[static_cast<size_t>(facet)];
    return (trait.identity.empty() ? trait.text : trait.identity) + '\n';
  }
  /// Equal for two runs that match in every facet but these.
  std::string key_without(std::initializer_list<Facet> ignored) const;
  /// Equal for two runs whose speeds compare.
  std::string workload_key() const { return key(Facet::model) + key(Facet::length) + key(Facet::lora); }
  /// Such as "llama2-70b at 2048 tokens".
  std::string workload_text() const;
  bool is_slice() const { return is_slice_; }
  /// Every facet that is not a detail.
  std::string whole_text() const;

 private:
  std::array<Trait, kFacets> traits_;
  bool is_slice_ = false;
};

}  // namespace accelbench::report
