// Hugging Face's config.json, read as Transformers reads it.
#pragma once

#include <string>

#include "accelbench/model_config.hpp"
#include "util/json.hpp"

namespace accelbench {

/// Throws BadInput, naming the field, for anything that changes the mathematics and is not supported.
ModelConfig parse_model_config(const Json& json, const std::string& source);

/// Throws BadInput if dimensions that are each within their limit make too many parameters together.
void require_countable(const ModelConfig& config, const std::string& source);

/// The config in one spelling, whichever it was read from. Workload digests depend on it.
Json canonical_json(const ModelConfig& config);

}  // namespace accelbench
