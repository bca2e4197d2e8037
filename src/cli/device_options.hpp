// The options that choose a device, and say what is known of it.
#pragma once

#include "cli/arguments.hpp"
#include "job/hardware_table.hpp"
#include "util/launch.hpp"
#include "util/log.hpp"

namespace accelbench {

Option hardware_option();
HardwareTable hardware_table_from(const Arguments& arguments);

/// This rank's GPU if there is one, unless --accelerator is cpu. Throws BadInput if it is not the one named,
/// or if the machine has a GPU's driver and no GPU can be used.
DeviceInfo device_from(const Arguments& arguments, const HardwareTable& table, Warnings& warnings,
                       const Launch& launch = {});

}  // namespace accelbench
