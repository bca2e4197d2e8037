// The known accelerators: configs/hardware.json, and the user's own rows.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "accelbench/hardware.hpp"
#include "job/job.hpp"

namespace accelbench {

class HardwareTable {
 public:
  /// The user's rows come first, and replace built-in rows of the same name.
  explicit HardwareTable(const std::filesystem::path& user_file = {});

  /// Throws BadInput, with the choices, for an unknown name.
  const Accelerator& named(const std::string& name) const;

  /// The row that matches in name, architecture, compute units and memory. A partition of a GPU matches none.
  std::optional<Accelerator> identify(const DeviceInfo& device) const;

  /// Throws BadInput unless `device` is the accelerator `name`, or of its family.
  void require(const std::string& name, const DeviceInfo& device) const;

  /// "cpu", the name in the table, or the driver's name in lower case with dashes.
  std::string short_name(const DeviceInfo& device) const;

 private:
  std::vector<Accelerator> rows_;
};

/// The datasheet rate that a run's GEMMs are held against.
struct Peak {
  std::string format;
  double tflops;
};

std::optional<Peak> peak_for(const std::optional<Accelerator>& accelerator, Precision precision);

}  // namespace accelbench
