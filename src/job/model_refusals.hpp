// What a config.json may not hold, since it would silently be taken for another model. Each throws BadInput,
// naming the key.
#pragma once

#include "job/family.hpp"

namespace accelbench {

/// A class with another head has other parameters.
void refuse_other_classes(const Fields& config, const Family& family);

/// Where Transformers' defaults, which are a large model's, would stand in for sizes that the config lacks
/// altogether or gives under other names.
void refuse_misnamed_keys(const Fields& config);

/// What our engine does not compute.
void refuse_unsupported_features(const Fields& config, const Family& family);

}  // namespace accelbench
