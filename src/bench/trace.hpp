// Profiled steps in the Trace Event format, which Perfetto opens.
#pragma once

#include "bench/trainer.hpp"

namespace accelbench {

std::string trace_text(const std::vector<OperationSpan>& spans, const std::string& device);

}  // namespace accelbench
