// What one rank of `doctor` finds out about its machine and its devices.
#pragma once

#include "bench/machine_findings.hpp"
#include "bench/ranks/ranks.hpp"
#include "job/hardware_table.hpp"

namespace accelbench {

struct Diagnosis {
  std::vector<std::vector<std::string>> lines;  ///< of the table
  Json devices = Json::array();
  std::vector<Finding> findings;
};

struct Examination {
  const HardwareTable& hardware;
  bool audits;
  bool has_gpus_to_connect;
};

/// Describes a device. One that will train also has its kernels audited and its collectives tried.
void diagnose_device(const DeviceInfo& device, bool will_train, const Examination& examination,
                     Diagnosis& diagnosis);

/// Audits the collectives between all ranks, which all call it. Returns whether they passed.
bool diagnose_links(const DeviceInfo& device, Ranks& ranks, Diagnosis& diagnosis);

}  // namespace accelbench
