#include "job/rope_table.hpp"

#include <cmath>
#include <numbers>

namespace accelbench {
namespace {

double scaled(const RopeSpec& rope, double frequency) {
  if (rope.scaling != RopeScaling::llama3) return frequency / rope.factor;
  // Slow rotations are stretched, fast ones kept, and those between blended.
  const double turns = static_cast<double>(rope.original_context) * frequency / (2 * std::numbers::pi);
  if (turns >= rope.high_freq_factor) return frequency;
  if (turns <= rope.low_freq_factor) return frequency / rope.factor;
  const double blend = (turns - rope.low_freq_factor) / (rope.high_freq_factor - rope.low_freq_factor);
  return std::lerp(frequency / rope.factor, frequency, blend);
}

}  // namespace

RopeTable rope_table(const RopeSpec& rope, int64_t head_dim, int64_t seq_len) {
  const int64_t half = head_dim / 2;
  RopeTable table{std::vector<float>(seq_len * half), std::vector<float>(seq_len * half)};
  for (int64_t i = 0; i < half; ++i) {
    const double exponent = -static_cast<double>(i) / static_cast<double>(half);
    const auto frequency = static_cast<float>(scaled(rope, std::pow(rope.theta, exponent)));
    for (int64_t position = 0; position < seq_len; ++position) {
      // The angle is rounded to fp32, as it was when Transformers' checkpoints were trained.
      const double angle = static_cast<float>(position) * frequency;
      table.cos[position * half + i] = static_cast<float>(std::cos(angle));
      table.sin[position * half + i] = static_cast<float>(std::sin(angle));
    }
  }
  return table;
}

}  // namespace accelbench
