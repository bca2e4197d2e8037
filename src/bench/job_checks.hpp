// Refusing, before anything is allocated, a job that a device cannot run as asked.
#pragma once

#include "accelbench/hardware.hpp"
#include "core/fitting.hpp"
#include "core/log.hpp"

namespace accelbench {

/// Throws BadInput with the remedy. Warns of choices that make a result misleading.
void check_job_runs_on(const Job& job, const DeviceInfo& device, Warnings& warnings);

/// Throws BadInput, saying what would fit.
void check_job_fits(const Job& job, const DeviceInfo& device, const Capacity& capacity);

}  // namespace accelbench
