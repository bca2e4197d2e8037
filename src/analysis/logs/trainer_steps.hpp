// The steps of the Trainer's printed lines, which hold only an epoch. They come from its progress bar.
#pragma once

#include "analysis/logs/records.hpp"

namespace accelbench {

/// `lines` are the parts of `text` that gave the records, one for each. Throws BadInput if the steps cannot
/// be known.
void place_trainer_lines(std::string_view text, const std::vector<std::string_view>& lines, Records& records,
                         TrainingLog& log);

}  // namespace accelbench
