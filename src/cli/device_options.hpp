// The options that choose a device, and say what is known of it.
#pragma once

#include "cli/options.hpp"
#include "job/hardware_table.hpp"
#include "util/launch.hpp"
#include "util/log.hpp"

namespace accelbench {

struct HardwareOptions : Options {
  std::string hardware;

 protected:
  void add_hardware() {
    add("hardware", hardware, input_file(),
        "Add accelerators and their datasheet figures to the built-in hardware table, from a JSON file");
  }
};

/// This rank's GPU if there is one, unless `name`, which is --accelerator, is cpu. Throws BadInput if it is
/// not the one named, or if the machine has a GPU's driver and no GPU can be used.
DeviceInfo choose_device(const std::optional<std::string>& name, const HardwareTable& table,
                         Warnings& warnings, const Launch& launch = {});

}  // namespace accelbench
