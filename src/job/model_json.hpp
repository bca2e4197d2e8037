// Hugging Face's config.json, read as Transformers reads it.
#pragma once

#include <string>

#include "accelbench/model_spec.hpp"
#include "util/fields.hpp"

namespace accelbench {

template <>
inline constexpr auto kNames<RopeScaling> = std::array{"default", "linear", "llama3", "yarn", "longrope"};

/// Throws BadInput, naming the field, if the model cannot be counted. If it can be counted but not trained,
/// its `refusal` says why.
ModelSpec parse_model_config(const Json& json, const std::string& source);

/// The config in one spelling, whichever it was read from. Workload digests depend on it.
Json canonical_json(const ModelSpec& model);

/// From that spelling, as much of the model as its FLOPs depend on.
ModelSpec recorded_model(const Fields& fields, const std::string& source);

}  // namespace accelbench
