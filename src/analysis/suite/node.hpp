// The machine that a suite runs on.
#pragma once

#include "accelbench/hardware.hpp"
#include "analysis/suite/selection.hpp"

namespace accelbench::suite {

struct Node {
  std::filesystem::path executable;
  std::string libtorch_version;
  std::vector<DeviceInfo> gpus;

  /// The first GPU's, or else the CPU's.
  std::string architecture() const;
  /// The node as MAD's pipe-separated environment file.
  std::string environment_csv(const Case& run) const;
  /// Changes when a rerun would measure something else: another entry, driver, device or build.
  std::string setup_digest(const Case& run) const;
};

}  // namespace accelbench::suite
