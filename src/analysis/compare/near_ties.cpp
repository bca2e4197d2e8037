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

}  // namespace

NearTies::NearTies(const recorded::Result& reference, const recorded::Result& candidate)
    : is_by_module_(reference.is_of_python()) {
  const std::map<TensorName, Sketch> others(candidate.fingerprint.begin(), candidate.fingerprint.end());
  for (const auto& [key, sketch] : reference.fingerprint) {
    const bool is_picks = !is_by_module_ && key.operation == "picks" && key.direction == Direction::forward;
    const bool is_expert = is_by_module_ && contains(key.operation, ".experts");
    if (is_picks || is_expert) layers_.insert(key.layer);
    // The picks are whole numbers, so equal ones give equal sketches. A Python model's are not sketched.
    const auto other = others.find(key);
    if (is_picks && !may_differ_ && other != others.end() &&
        (other->second.norm != sketch.norm || other->second.projections != sketch.projections)) {
      first_differing_layer_ = key.layer;
      unaffected_.erase({Direction::forward, key.layer, "routing"});
    }
    may_differ_ = may_differ_ || is_expert || first_differing_layer_;
    // An update may be that of the second step, whose picks are not known.
    if (!may_differ_ && key.direction != Direction::update) unaffected_.insert(key);
  }
}

bool NearTies::may_explain(const TensorName& key, const Sketch& reference, const Sketch& candidate) const {
  return are_possible() && !unaffected_.contains(key) && have_like_norms(reference, candidate);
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
