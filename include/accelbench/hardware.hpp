// Accelerators, as their datasheets describe them and as a driver reports them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace accelbench {

/// A row of the hardware table. Rates are dense, and for one device as the driver counts devices.
struct Accelerator {
  std::string name;
  std::string family;  ///< a name that --accelerator accepts for this row and its siblings
  std::string description;
  std::vector<std::string> reported_names;
  std::string architecture;  ///< empty if any
  std::optional<int64_t> compute_units;
  double memory_gib = 0;  ///< as the runtime shows it, which is a little less than the datasheet's
  std::optional<double> fp32_tflops;
  std::optional<double> fp16_tflops;
  std::optional<double> bf16_tflops;
  std::optional<double> fp8_tflops;
  std::optional<double> memory_tb_per_s;
  std::optional<double> link_gb_per_s;  ///< to the other devices of a node, both ways together
  std::optional<int64_t> mesh_peers;    ///< that each get an equal part of that, where there is no switch
  std::optional<double> pcie_gb_per_s;  ///< beyond a pair, where the link is a bridge between two cards
  std::optional<double> watts;
};

struct DeviceInfo {
  bool is_gpu = false;
  int index = 0;
  std::string name;
  std::string architecture;  ///< sm_90, gfx942, x86_64
  std::string pci_address;   ///< dddd:bb:dd.f, for a GPU
  int64_t compute_units = 0;
  int64_t total_memory_bytes = 0;
  int64_t free_memory_bytes = 0;  ///< on a GPU, before this process took its context
  std::string driver_version;
  std::string runtime_version;
};

}  // namespace accelbench
