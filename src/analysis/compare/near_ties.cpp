#include "analysis/compare/near_ties.hpp"

#include "analysis/compare/gaps.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

using recorded::TensorName;

/// Twice the worst healthy gap, and less than that of a tensor which is halved.
constexpr double kNormMargin = 0.4;

bool have_like_norms(const Sketch& reference, const Sketch& candidate) {
  return relative_gap(reference.norm, candidate.norm) <= kNormMargin;
}

/// Our engine's picks or, since a Python model's are not sketched, its experts.
bool shows_routing(const TensorName& key, bool is_by_module) {
  return is_by_module ? contains(key.operation, ".experts")
                      : key.operation == "picks" && key.direction == Direction::forward;
}

}  // namespace

bool has_router(const recorded::Result& run) {
  const bool is_by_module = run.is_of_python();
  return std::ranges::any_of(run.fingerprint,
                             [&](const auto& entry) { return shows_routing(entry.first, is_by_module); });
}

NearTies::NearTies(const recorded::Result& reference, const recorded::Result& candidate)
    : is_by_module_(reference.is_of_python()) {
  if (!has_router(reference)) return;
  const std::map<TensorName, Sketch> others(candidate.fingerprint.begin(), candidate.fingerprint.end());
  bool may_differ = false;
  for (const auto& [key, sketch] : reference.fingerprint) {
    if (shows_routing(key, is_by_module_)) {
      layers_.insert(key.layer);
      may_differ = may_differ || is_by_module_;
      // The picks are whole numbers, so equal ones give equal sketches.
      const auto other = others.find(key);
      if (!may_differ && other != others.end() &&
          (other->second.norm != sketch.norm || other->second.projections != sketch.projections)) {
        may_differ = true;
        first_differing_layer_ = key.layer;
        unaffected_.erase({Direction::forward, key.layer, "routing"});
      }
    }
    // An update may be that of the second step, whose picks are not known.
    if (!may_differ && key.direction != Direction::update) unaffected_.insert(key);
  }
}

bool NearTies::may_explain(const TensorName& key, const Sketch& reference, const Sketch& candidate) const {
  return !layers_.empty() && !unaffected_.contains(key) && have_like_norms(reference, candidate);
}

bool NearTies::may_explain_isolated(const TensorName& key, const Sketch& reference,
                                    const Sketch& candidate) const {
  const bool is_router = key.operation.ends_with(".gate") || key.operation.ends_with(".router");
  return is_by_module_ && is_router && layers_.contains(key.layer) && key.direction != Direction::forward &&
         have_like_norms(reference, candidate);
}

std::string NearTies::remark() const {
  if (!first_differing_layer_) return "";
  return fmt::format(
      ". From layer {} on, near-ties sent some tokens to other experts, so later tensors are judged in "
      "isolation",
      *first_differing_layer_);
}

}  // namespace accelbench
