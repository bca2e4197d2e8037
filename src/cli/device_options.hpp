// The options of every command that runs on a device, alone or under a launcher.
#pragma once

#include "cli/options.hpp"

namespace accelbench {

struct DeviceOptions : Options {
  static constexpr const char* kParallelGroup = "Several devices";
  static constexpr int64_t kEachDevice = -1;

  std::optional<int64_t> device;
  double timeout_s = 600;

 protected:
  void add_device(std::string help, OptionType<int64_t>::Names names = {}) {
    add("device", device, whole_number(0, 1023, std::move(names)), std::move(help));
  }
  void add_timeout() {
    group(kParallelGroup);
    add("timeout", timeout_s, number_between(1, 1e6),
        "Fail a job of several ranks when a step, or a wait for a rank, takes longer than this",
        {.placeholder = "SECONDS"});
  }
};

}  // namespace accelbench
