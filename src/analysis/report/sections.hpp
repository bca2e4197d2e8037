// The sections of the page. Each is empty unless the files hold something for it.
#pragma once

#include "analysis/report/inputs.hpp"

namespace accelbench::report {

Section throughput_section(const Inputs& inputs);
Section convergence_section(const Inputs& inputs);
Section step_section(const Inputs& inputs);
Section memory_section(const Inputs& inputs);
Section power_section(const Inputs& inputs);
Section scaling_section(const Inputs& inputs);
Section sweeps_section(const Inputs& inputs);
Section cost_section(const Inputs& inputs);
Section trends_section(const Inputs& inputs);
Section environments_section(const Inputs& inputs);
Section files_section(const Inputs& inputs);

}  // namespace accelbench::report
