#include "util/host.hpp"

#include <fmt/chrono.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <vector>

#include "util/text.hpp"

namespace accelbench {
namespace fs = std::filesystem;
namespace {

/// What follows `key` and its separator on the first line that starts with it.
std::string value_in(const fs::path& path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    const size_t start = line.find_first_not_of(": \t", key.size());
    return start == std::string::npos ? "" : line.substr(start);
  }
  return "";
}

/// Nothing for "max", -1 or a missing file.
std::optional<int64_t> leading_count(const std::string& text) {
  const std::optional<int64_t> value = parse_integer(text.substr(0, text.find(' ')));
  return value && *value >= 0 ? value : std::nullopt;
}

int64_t kib_field_bytes(const char* path, std::string_view key) {
  return leading_count(value_in(path, key)).value_or(0) * 1024;
}

/// This process's control groups and their ancestors, in both versions.
std::vector<fs::path> control_groups() {
  std::vector<fs::path> groups;
  std::ifstream file("/proc/self/cgroup");
  // Each line is NUMBER:CONTROLLERS:PATH. Version 2 names no controller.
  for (std::string line; std::getline(file, line);) {
    const size_t start = line.find(':') + 1;
    const size_t end = line.find(':', start);
    groups.push_back("/sys/fs/cgroup/" + line.substr(start, end - start));
    for (const fs::path& part : fs::path(line.substr(end + 1)).relative_path())
      groups.push_back(groups.back() / part);
  }
  return groups;
}

void apply_memory_limit(const fs::path& group, DeviceInfo& cpu) {
  auto limit = leading_count(first_line(group / "memory.max"));
  if (!limit) limit = leading_count(first_line(group / "memory.limit_in_bytes"));
  if (!limit) return;
  // The page cache gives way, so only anonymous memory counts as used.
  const fs::path statistics = group / "memory.stat";
  const int64_t used = leading_count(value_in(statistics, "anon "))
                           .value_or(leading_count(value_in(statistics, "total_rss ")).value_or(0));
  cpu.total_memory_bytes = std::min(cpu.total_memory_bytes, *limit);
  cpu.free_memory_bytes = std::min(cpu.free_memory_bytes, *limit - used);
}

void apply_cpu_quota(const fs::path& group, DeviceInfo& cpu) {
  const std::string both = first_line(group / "cpu.max");
  const auto quota = leading_count(both.empty() ? first_line(group / "cpu.cfs_quota_us") : both);
  const auto period =
      leading_count(both.empty() ? first_line(group / "cpu.cfs_period_us") : both.substr(both.find(' ') + 1));
  if (quota && period.value_or(0) > 0)
    cpu.compute_units = std::clamp<int64_t>(*quota / *period, 1, cpu.compute_units);
}

utsname system_names() {
  utsname names{};
  uname(&names);
  return names;
}

}  // namespace

DeviceInfo host_cpu() {
  cpu_set_t allowed;
  const bool has_affinity = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  DeviceInfo cpu{
      .name = value_in("/proc/cpuinfo", "model name"),
      .architecture = system_names().machine,
      .compute_units = has_affinity ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN),
      .total_memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
      .free_memory_bytes = kib_field_bytes("/proc/meminfo", "MemAvailable"),
  };
  if (cpu.name.empty()) cpu.name = cpu.architecture;
  if (cpu.free_memory_bytes == 0) cpu.free_memory_bytes = cpu.total_memory_bytes;
  for (const fs::path& group : control_groups()) {
    apply_memory_limit(group, cpu);
    apply_cpu_quota(group, cpu);
  }
  return cpu;
}

// Not getrusage: its maximum survives exec, so it may be the launcher's.
int64_t peak_resident_bytes() { return kib_field_bytes("/proc/self/status", "VmHWM"); }

std::string host_name() { return system_names().nodename; }

std::string allowed_cores() { return value_in("/proc/self/status", "Cpus_allowed_list"); }

std::string operating_system() {
  const utsname names = system_names();
  return fmt::format("{} {}", names.sysname, names.release);
}

std::string utc_timestamp(std::time_t time, const char* format) {
  return fmt::format(fmt::runtime(fmt::format("{{:{}}}", format)), fmt::gmtime(time));
}

std::optional<std::string> gpu_driver_vendor(const fs::path& root) {
  std::error_code ignored;
  if (fs::exists(root / "dev/nvidiactl", ignored)) return "NVIDIA";
  // WSL has one device file for all vendors, and mounts the host's driver.
  if (fs::exists(root / "dev/dxg", ignored) && fs::exists(root / "usr/lib/wsl/lib/nvidia-smi", ignored))
    return "NVIDIA";
  if (fs::exists(root / "dev/kfd", ignored)) return "AMD";
  return std::nullopt;
}

std::map<std::string, std::string> tuning_variables() {
  std::map<std::string, std::string> set;
  std::istringstream names(
      "ACCELBENCH_CPU_ISA ATEN_CPU_CAPABILITY CUBLASLT_WORKSPACE_SIZE CUBLAS_WORKSPACE_CONFIG "
      "CUDA_DEVICE_MAX_CONNECTIONS CUDA_LAUNCH_BLOCKING CUDA_MODULE_LOADING CUDA_VISIBLE_DEVICES "
      "AMD_SERIALIZE_KERNEL DISABLE_ADDMM_CUDA_LT GPU_MAX_HW_QUEUES HIPBLASLT_ALLOW_TF32 "
      "HIPBLASLT_WORKSPACE_SIZE "
      "HIP_FORCE_DEV_KERNARG HIP_LAUNCH_BLOCKING HIP_VISIBLE_DEVICES HSA_ENABLE_SDMA HSA_NO_SCRATCH_RECLAIM "
      "HSA_OVERRIDE_GFX_VERSION HSA_XNACK MKL_NUM_THREADS NCCL_ALGO NCCL_MIN_NCHANNELS NCCL_P2P_DISABLE "
      "NCCL_PROTO "
      "NVIDIA_TF32_OVERRIDE OMP_NUM_THREADS OMP_PLACES OMP_PROC_BIND OMP_WAIT_POLICY ONEDNN_MAX_CPU_ISA "
      "PYTORCH_ALLOC_CONF PYTORCH_CUDA_ALLOC_CONF PYTORCH_HIP_ALLOC_CONF PYTORCH_TUNABLEOP_ENABLED "
      "PYTORCH_TUNABLEOP_FILENAME PYTORCH_TUNABLEOP_MAX_TUNING_DURATION_MS PYTORCH_TUNABLEOP_TUNING "
      "RCCL_MSCCLPP_ENABLE RCCL_MSCCL_ENABLE ROCR_VISIBLE_DEVICES TORCH_ALLOW_TF32_CUBLAS_OVERRIDE "
      "TORCH_BLAS_PREFER_CUBLASLT TORCH_BLAS_PREFER_HIPBLASLT TORCH_CUDNN_SDPA_DEPRIORITIZED "
      "TORCH_NCCL_HIGH_PRIORITY TORCH_ROCM_AOTRITON_ENABLE_EXPERIMENTAL TORCH_ROCM_FA_PREFER_CK");
  for (std::string name; names >> name;) {
    if (const char* value = std::getenv(name.c_str())) set[name] = value;
  }
  return set;
}

std::string first_line(const fs::path& path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  return std::string(trimmed(line));
}

}  // namespace accelbench
