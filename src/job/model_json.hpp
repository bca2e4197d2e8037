// Hugging Face's config.json, read as Transformers reads it.
#pragma once

#include <string>

#include "accelbench/model_spec.hpp"
#include "util/fields.hpp"

namespace accelbench {

/// Throws BadInput, naming the field, for anything that changes the mathematics and is not supported.
ModelSpec parse_model_config(const Json& json, const std::string& source);

/// The config in one spelling, whichever it was read from. Workload digests depend on it.
Json canonical_json(const ModelSpec& model);

/// From that spelling, as much of the model as its FLOPs depend on.
ModelSpec recorded_model(const Fields& fields, const std::string& source);

}  // namespace accelbench
