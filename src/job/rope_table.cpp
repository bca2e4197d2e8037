#include "job/rope_table.hpp"

#include <cmath>
#include <numbers>

namespace accelbench {
namespace {

/// How much of a pair's frequency YaRN stretches. It blends by the pair's index.
double yarn_share(const RopeSpec& rope, int64_t pair, int64_t pairs) {
  const auto pair_that_turns = [&](double turns) {
    const double wavelength = static_cast<double>(rope.original_context) / (turns * 2 * std::numbers::pi);
    return static_cast<double>(pairs) * std::log(wavelength) / std::log(rope.theta);
  };
  const double fast = pair_that_turns(rope.high_freq_factor);
  const double slow = pair_that_turns(rope.low_freq_factor);
  const double first = std::max(rope.truncates ? std::floor(fast) : fast, 0.0);
  const double last = std::min(rope.truncates ? std::ceil(slow) : slow, static_cast<double>(2 * pairs - 1));
  return std::clamp((static_cast<double>(pair) - first) / (last == first ? 0.001 : last - first), 0.0, 1.0);
}

double frequency_of(const RopeSpec& rope, int64_t pair, int64_t pairs, bool is_long) {
  const double plain = std::pow(rope.theta, -static_cast<double>(pair) / static_cast<double>(pairs));
  if (rope.scaling == RopeScaling::longrope)
    return plain / (is_long ? rope.long_factors : rope.short_factors)[pair];
  if (rope.scaling == RopeScaling::yarn)
    return std::lerp(plain, plain / rope.factor, yarn_share(rope, pair, pairs));
  if (rope.scaling != RopeScaling::llama3) return plain / rope.factor;
  const double turns = static_cast<double>(rope.original_context) * plain / (2 * std::numbers::pi);
  if (turns >= rope.high_freq_factor) return plain;
  if (turns <= rope.low_freq_factor) return plain / rope.factor;
  const double blend = (turns - rope.low_freq_factor) / (rope.high_freq_factor - rope.low_freq_factor);
  return std::lerp(plain / rope.factor, plain, blend);
}

void add_rows(const AttentionSpec& attention, int64_t positions, RopeTable& table) {
  const RopeSpec& rope = attention.rope;
  const int64_t pairs = attention.rotary_dim() / 2;
  const double magnitude = rope.attention_factor * std::sqrt(attention.score_factor);
  std::vector<float> frequencies(pairs);
  for (int64_t pair = 0; pair < pairs; ++pair)
    frequencies[pair] =
        static_cast<float>(frequency_of(rope, pair, pairs, takes_long_factors(rope, positions)));
  for (int64_t position = 0; position < positions; ++position) {
    for (const float frequency : frequencies) {
      // The angle is rounded to fp32, as it was when Transformers' checkpoints were trained.
      const double angle = static_cast<float>(position) * frequency;
      table.cos.push_back(static_cast<float>(std::cos(angle) * magnitude));
      table.sin.push_back(static_cast<float>(std::sin(angle) * magnitude));
    }
  }
}

}  // namespace

RopeTable rope_table(const AttentionSpec& attention, int64_t seq_len) {
  RopeTable table;
  add_rows(attention, seq_len, table);
  if (takes_long_factors(attention.rope, seq_len))
    add_rows(attention, attention.rope.original_context, table);
  return table;
}

}  // namespace accelbench
