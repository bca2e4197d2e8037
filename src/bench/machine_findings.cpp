#include "bench/machine_findings.hpp"

#include <unistd.h>

#include "util/host.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

void examine_amd_access(const std::filesystem::path& root, std::vector<Finding>& findings) {
  std::error_code ignored;
  const std::filesystem::path kfd = root / "dev/kfd";
  if (!std::filesystem::exists(kfd, ignored) || access(kfd.c_str(), R_OK | W_OK) == 0) return;
  findings.push_back(
      {true, "/dev/kfd",
       "this user may not open it; join the group that owns it (render or video) and log in again"});
}

/// A container sees its host's driver in /proc and /sys, even if it was given no device.
std::optional<Finding> find_missing_device_file(const std::filesystem::path& root) {
  std::error_code ignored;
  if (std::filesystem::exists(root / "proc/driver/nvidia/version", ignored)) {
    return Finding{true, "/dev/nvidiactl",
                   "NVIDIA's driver is loaded but its device files are missing; run nvidia-smi to make them, "
                   "or start the container with --gpus all"};
  }
  if (!std::filesystem::exists(root / "sys/class/kfd/kfd", ignored)) return std::nullopt;
  return Finding{true, "/dev/kfd",
                 "AMD's driver is loaded but its device files are missing; start the container with --device "
                 "/dev/kfd --device /dev/dri"};
}

void examine_variables(const std::map<std::string, std::string>& variables, std::vector<Finding>& findings) {
  for (const auto& [name, value] : variables) {
    if (name == "HSA_NO_SCRATCH_RECLAIM" && value != "1") {
      findings.push_back(
          {false, name, "unless it is 1, RCCL may be slow or refuse to start with older firmware; unset it"});
    }
    if (value.empty() || value == "0") continue;
    if (name.ends_with("LAUNCH_BLOCKING") || name == "AMD_SERIALIZE_KERNEL")
      findings.push_back({false, name, "it makes the host wait for every kernel; unset it"});
    if (name == "HSA_OVERRIDE_GFX_VERSION")
      findings.push_back(
          {false, name, "it runs another GPU's code on this one; unset it on Instinct devices"});
  }
}

}  // namespace

Machine this_machine() {
  set_runtime_defaults();
  std::error_code missing;
  const std::filesystem::space_info shared = std::filesystem::space("/dev/shm", missing);
  return {survey_gpus(),
          host_cpu().compute_units,
          sysconf(_SC_NPROCESSORS_ONLN),
          missing ? 0 : static_cast<double>(shared.capacity),
          tuning_variables(),
          "/"};
}

std::optional<Finding> find_unusable_gpu(const GpuSurvey& gpus, const std::filesystem::path& root) {
  if (!gpus.devices.empty()) return std::nullopt;
  const std::optional<std::string> driver = gpu_driver_vendor(root);
  if (!driver) return find_missing_device_file(root);
  const std::string flaw =
      *driver == gpus.vendor
          ? gpus.problem
          : fmt::format("this is not the {} build, which scripts/run makes where PyTorch supports that GPU",
                        *driver == "AMD" ? "rocm" : "cuda");
  return Finding{true, "build", fmt::format("this machine has {}'s driver, but {}", *driver, flaw)};
}

std::vector<Finding> examine(const Machine& machine) {
  constexpr int64_t kFewCores = 2;
  constexpr double kEnoughSharedBytes = 0x1p30;
  std::vector<Finding> findings;
  if (const auto obstacle = find_unusable_gpu(machine.gpus, machine.root)) findings.push_back(*obstacle);
  examine_amd_access(machine.root, findings);
  if (machine.usable_cores <= kFewCores && machine.usable_cores < machine.online_cores) {
    findings.push_back({false, "core binding",
                        fmt::format("this process may use {} of {} cores; give mpirun --bind-to none, srun "
                                    "--cpus-per-task, or the container more CPUs",
                                    machine.usable_cores, machine.online_cores)});
  }
  if (machine.shared_memory_bytes < kEnoughSharedBytes) {
    findings.push_back(
        {false, "/dev/shm",
         fmt::format("it holds {}, too little for NCCL or RCCL; start the container with --shm-size 16g",
                     human_bytes(machine.shared_memory_bytes))});
  }
  const std::string balancing = first_line(machine.root / "proc/sys/kernel/numa_balancing");
  if (!balancing.empty() && balancing != "0") {
    findings.push_back({false, "NUMA balancing",
                        "it moves pages while a GPU uses them; run sysctl kernel.numa_balancing=0"});
  }
  examine_variables(machine.variables, findings);
  return findings;
}

}  // namespace accelbench
