// One audit of a whole job: every rank's findings as one, and the reproducer of the first failure.
#pragma once

#include "bench/ranks/ranks.hpp"
#include "engine/audit/auditor.hpp"
#include "util/log.hpp"

namespace accelbench {

/// As Trainer::audit. `rehearse` runs the operations of the step with this number, and may be called twice.
std::optional<recorded::Audit> audit_on_ranks(Auditor& auditor, const std::function<void()>& rehearse,
                                              int64_t step, const AuditRequest& request, Ranks& ranks,
                                              Warnings& warnings);

}  // namespace accelbench
