// What `doctor` and `probe` find out about a device.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "util/text.hpp"

namespace accelbench {

/// One kernel in the audits of `doctor`, at its worst.
struct KernelVerdict {
  std::string kernel;
  std::string worst_case;
  /// The largest error as a share of what rounding allows.
  double error_ratio = 0;
  std::string failure;  ///< why it could not run

  bool is_wrong() const { return error_ratio > 1; }
  bool passed() const { return !is_wrong() && failure.empty(); }
  /// For one that did not pass, to follow its name.
  std::string complaint() const {
    if (!is_wrong()) return "could not run: " + failure;
    return fmt::format("is off by {} times what rounding allows ({})", significant(error_ratio, 3),
                       worst_case);
  }
};

/// Of NCCL or RCCL, as major.minor.patch.
struct NcclVersions {
  std::string headers;
  std::string library;
};

/// The best rates that a device shows: on a large square GEMM, and on a plain pass over memory.
struct Ceilings {
  double flops_per_s;
  double bytes_per_s;
};

struct ProbeRate {
  std::string name;
  std::string shape;
  double work;  ///< FLOPs, or bytes read and written
  double seconds;
};

struct ProbeResult {
  std::vector<ProbeRate> gemms;
  std::vector<ProbeRate> attention;
  std::string attention_kernel;
  std::vector<ProbeRate> memory;       ///< a plain copy first
  std::vector<ProbeRate> collectives;  ///< their work is bus bytes, as nccl-tests counts them
};

class Ranks;

/// How fast all ranks together write and read a folder, as a checkpoint does. The write ends when the disk
/// has the data, and the read starts with nothing of it cached on this node.
std::vector<ProbeRate> probe_storage(const std::filesystem::path& folder, Ranks& ranks);

}  // namespace accelbench
