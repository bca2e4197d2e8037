// Settings of a machine that are known to cost speed or to break a launch.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "vendor/devices.hpp"

namespace accelbench {

struct Finding {
  bool is_problem;  ///< a GPU run cannot work; otherwise it is a warning
  std::string subject;
  std::string advice;
};

struct Machine {
  GpuSurvey gpus;
  int64_t usable_cores;
  int64_t online_cores;
  double shared_memory_bytes;
  std::map<std::string, std::string> variables;
  std::filesystem::path root;  ///< holds dev/, proc/ and sys/
};

Machine this_machine();

/// Why this process reaches none of this machine's GPUs. Nothing if it does, or if there is no GPU driver.
std::optional<Finding> find_unusable_gpu(const GpuSurvey& gpus, const std::filesystem::path& root = "/");

std::vector<Finding> examine(const Machine& machine);

}  // namespace accelbench
