// What a config.json may not hold, since training would silently compute something else.
#pragma once

#include <string>

#include "util/fields.hpp"

namespace accelbench {

/// Throws BadInput, naming the key. `class_prefix` is as in LlamaForCausalLM.
void refuse_unsupported_features(const Fields& config, const std::string& class_prefix);

/// Throws BadInput where Transformers' defaults, which are a 7B model's, would stand in for sizes that the
/// config lacks altogether or gives under other names.
void refuse_misnamed_keys(const Fields& config);

}  // namespace accelbench
