// RoPE's part of a config.json.
#include <cmath>

#include "job/family.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

int64_t unrotated_elements(const Fields& config, const std::optional<Fields>& parameters,
                           const Family& family, int64_t head_dim) {
  constexpr const char* kKey = "partial_rotary_factor";
  const Fields& holder = parameters && parameters->find(kKey) != nullptr ? *parameters : config;
  const double share = holder.positive(kKey).value_or(1);
  if (share != 1 && !family.own_keys.contains(kKey)) holder.refuse(kKey, "only 1 is supported in this model");
  const auto rotated = static_cast<int64_t>(static_cast<double>(head_dim) * std::min(share, 2.0));
  if (rotated == 0 || rotated > head_dim || rotated % 2 != 0)
    holder.refuse(kKey, fmt::format("it must rotate an even number of a head's {} elements", head_dim));
  return head_dim - rotated;
}

void read_llama3(const Fields& parameters, RopeSpec& rope) {
  rope.low_freq_factor = parameters.required("low_freq_factor", parameters.positive("low_freq_factor"));
  rope.high_freq_factor = parameters.required("high_freq_factor", parameters.positive("high_freq_factor"));
  if (rope.high_freq_factor < rope.low_freq_factor)
    parameters.refuse("high_freq_factor", "it is below low_freq_factor");
}

void read_yarn(const Fields& parameters, RopeSpec& rope) {
  const auto unless_zero = [&](const char* key, double otherwise) {
    const double value = parameters.not_negative(key).value_or(0);
    return value != 0 ? value : otherwise;
  };
  rope.low_freq_factor = unless_zero("beta_slow", 1);
  rope.high_freq_factor = unless_zero("beta_fast", 32);
  rope.truncates = parameters.boolean("truncate").value_or(true);
  const auto magnitude = [&](double weight) {
    return 1 + 0.1 * weight * std::log(std::max(rope.factor, 1.0));
  };
  const double own = unless_zero("mscale", 0);
  const double of_all = unless_zero("mscale_all_dim", 0);
  rope.attention_factor = own != 0 && of_all != 0 ? magnitude(own) / magnitude(of_all) : magnitude(1);
}

void read_longrope(const Fields& parameters, int64_t pairs, RopeSpec& rope) {
  const auto factors = [&](const char* key) {
    std::vector<double> values = parameters.numbers(key);
    if (std::ssize(values) != pairs || !std::ranges::all_of(values, [](double value) { return value > 0; }))
      parameters.refuse(key, fmt::format("it needs {} positive numbers, one for each rotated pair", pairs));
    return values;
  };
  rope.short_factors = factors("short_factor");
  rope.long_factors = factors("long_factor");
  rope.attention_factor =
      std::sqrt(1 + std::log(std::max(rope.factor, 1.0)) /
                        std::log(static_cast<double>(std::max<int64_t>(rope.original_context, 2))));
}

}  // namespace

std::optional<Fields> rope_parameters(const Fields& config) {
  std::optional<Fields> scaling = config.object("rope_scaling");
  return scaling && !scaling->json().empty() ? scaling : config.object("rope_parameters");
}

RopeSpec read_rope(const Fields& config, const std::optional<Fields>& parameters, const Family& family,
                   int64_t head_dim) {
  RopeSpec rope{.theta = config.positive("rope_theta").value_or(family.rope_theta),
                .unrotated = unrotated_elements(config, parameters, family, head_dim)};
  if (!parameters) return rope;
  for (const char* key : {"full_attention", "sliding_attention"}) {
    if (parameters->find(key) != nullptr) parameters->refuse(key, "this model has one RoPE for all layers");
  }
  rope.theta = parameters->positive("rope_theta").value_or(rope.theta);
  const char* type_key = parameters->find("rope_type") != nullptr ? "rope_type" : "type";
  const std::optional<RopeScaling> scaling =
      value_named<RopeScaling>(parameters->text(type_key).value_or("default"));
  if (!scaling) parameters->refuse(type_key, "only linear, llama3, yarn and longrope scaling are supported");
  rope.scaling = *scaling;
  if (rope.scaling == RopeScaling::none) return rope;
  if (rope.scaling == RopeScaling::linear || rope.scaling == RopeScaling::llama3)
    rope.factor = parameters->required("factor", parameters->positive("factor"));
  if (rope.scaling == RopeScaling::linear) return rope;

  constexpr const char* kOriginal = "original_max_position_embeddings";
  const int64_t context =
      config.integer("max_position_embeddings", 1, limits::kContext).value_or(family.context);
  rope.original_context =
      config.integer(kOriginal, 1, limits::kContext)
          .value_or(parameters->integer(kOriginal, 1, limits::kContext).value_or(context));
  if (rope.scaling == RopeScaling::llama3) {
    read_llama3(*parameters, rope);
    return rope;
  }
  rope.factor = parameters->positive("factor").value_or(static_cast<double>(context) /
                                                        static_cast<double>(rope.original_context));
  rope.scaling == RopeScaling::yarn ? read_yarn(*parameters, rope)
                                    : read_longrope(*parameters, (head_dim - rope.unrotated) / 2, rope);
  rope.attention_factor = parameters->positive("attention_factor").value_or(rope.attention_factor);
  return rope;
}

}  // namespace accelbench
