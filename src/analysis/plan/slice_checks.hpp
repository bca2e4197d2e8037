// Whether two slices can be extended to a job's whole model.
#pragma once

#include <string>

#include "analysis/plan/slice.hpp"
#include "job/job.hpp"

namespace accelbench {

/// Throws BadInput unless they are of `job`'s model, shape and precision, on `accelerator`, at two depths,
/// and ran alike.
void require_slices_of(const Job& job, const std::string& accelerator, const MeasuredSlice& first,
                       const MeasuredSlice& second);

/// Throws BadInput unless a time for each layer and one for the rest explain both slices' seconds, beyond
/// their noise. The seconds are without recomputation.
void require_a_line(const MeasuredSlice& shallow, double shallow_s, const MeasuredSlice& deep, double deep_s);

}  // namespace accelbench
