// The sections of the page. Each is empty unless the files hold something for it.
#pragma once

#include "analysis/report/evidence.hpp"
#include "analysis/report/section.hpp"

namespace accelbench::report {

Section throughput_section(const Evidence& evidence);
Section learning_section(const Evidence& evidence);
Section step_section(const Evidence& evidence);
Section memory_section(const Evidence& evidence);
Section power_section(const Evidence& evidence);
Section scaling_section(const Evidence& evidence);
Section sweeps_section(const Evidence& evidence);
Section cost_section(const Evidence& evidence);
Section trends_section(const Evidence& evidence);
Section environments_section(const Evidence& evidence);
Section files_section(const Evidence& evidence);

}  // namespace accelbench::report
