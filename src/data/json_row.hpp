// One line of JSON Lines, read as Transformers and TRL read it.
#pragma once

#include <string>
#include <string_view>

#include "data/dataset.hpp"

namespace accelbench {

/// The ids, less the padding that attention_mask marks, and the labels that the other keys leave. There are
/// no labels if the line has only ids. Throws BadInput for a key that would change the loss in another way.
Sample parse_json_row(std::string_view line, const std::string& place);

}  // namespace accelbench
