// Facts about this machine and process, from /proc and /sys.
#pragma once

#include <cstdint>
#include <ctime>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "accelbench/hardware.hpp"

namespace accelbench {

/// The CPU as a device. Its memory and compute units are what this process may use, control groups included.
DeviceInfo host_cpu();

int64_t peak_resident_bytes();
std::string host_name();
/// The cores that this process may run on, such as "0-7".
std::string allowed_cores();
std::string operating_system();
/// `format` is strftime's.
std::string utc_timestamp(std::time_t time = std::time(nullptr), const char* format = "%Y-%m-%dT%H:%M:%SZ");

/// "NVIDIA" or "AMD" if that vendor's GPU driver is present under `root`.
std::optional<std::string> gpu_driver_vendor(const std::filesystem::path& root = "/");

/// The variables that are set and known to affect speed or results. An exact list, so never a credential.
std::map<std::string, std::string> tuning_variables();

/// The first line of a small system file, trimmed; empty if it cannot be read.
std::string first_line(const std::filesystem::path& path);

}  // namespace accelbench
