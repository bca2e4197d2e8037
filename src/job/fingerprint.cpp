#include "job/fingerprint.hpp"

#include <limits>
#include <tuple>

#include "util/text.hpp"

namespace accelbench {
namespace {

std::tuple<Direction, int64_t, int> rank_of(const SketchKey& key) {
  const Site& site = key.site;
  const bool follows_blocks = site.layer == kNoLayer && site.operation != Operation::embedding;
  const int64_t depth = follows_blocks ? std::numeric_limits<int32_t>::max() : site.layer;
  const int sign =
      key.direction == Direction::backward || key.direction == Direction::weight_gradient ? -1 : 1;
  return {key.direction, sign * depth, sign * static_cast<int>(site.operation)};
}

}  // namespace

bool SketchKey::operator<(const SketchKey& other) const { return rank_of(*this) < rank_of(other); }

std::string place_label(int64_t layer, const std::string& operation, Direction direction) {
  return fmt::format("{}{}, {}", layer == kNoLayer ? "" : fmt::format("layer {}, ", layer), operation,
                     name_of(direction));
}

}  // namespace accelbench
