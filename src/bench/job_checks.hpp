// Refusing, before anything is allocated, a job that a device cannot run as asked.
#pragma once

#include "accelbench/hardware.hpp"
#include "job/fitting.hpp"
#include "util/log.hpp"

namespace accelbench {

/// Throws BadInput with the remedy. Warns of choices that make a result misleading.
void check_job_runs_on(const Job& job, const DeviceInfo& device, Warnings& warnings);

/// Throws BadInput, saying what would fit.
void check_job_fits(const Job& job, const DeviceInfo& device, const Capacity& capacity);

/// By the user's own variable, or by --tune once the engine has started.
bool is_tunable_op_on();

/// Turns --tune off, with a warning, where TunableOp has nothing to choose from and would only cost speed.
void settle_tuning(Execution& execution, const DeviceInfo& device, const std::string& libtorch_version,
                   Warnings& warnings);

}  // namespace accelbench
