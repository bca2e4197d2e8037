// What the Python recorder's probes measured, as the parts of a result.
#pragma once

#include "result/result.hpp"

namespace accelbench {

/// From a list of sketches, of which it keeps the first `projections`.
recorded::Fingerprint module_fingerprint(const Json& sketches, int64_t projections);

/// From each rank's report, which is null if it made none. Adds the operators that went unchecked to
/// `unseen`. Nothing if no operator was checked.
std::optional<recorded::Audit> operator_audit(const std::vector<Json>& reports, int64_t step,
                                              std::vector<std::string>& unseen);

}  // namespace accelbench
