#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "kernels/cpu/cpu_kernels.hpp"
#include "kernels/cpu/runtime.hpp"

namespace accelbench::kernels {

namespace baseline {
extern const CpuKernelSet kSet;
}
namespace avx2 {
extern const CpuKernelSet kSet;
}
namespace avx512 {
extern const CpuKernelSet kSet;
}
namespace avx512_bf16 {
extern const CpuKernelSet kSet;
}
namespace amx {
extern const CpuKernelSet kSet;
}

namespace {

int thread_count = 1;

#if defined(__x86_64__)
/// Linux lets a process use the tiles only once it has asked.
bool can_use_amx() {
  constexpr unsigned kTileAndBf16 = 1U << 24 | 1U << 22;
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  unsigned unused = 0;
  unsigned features = 0;
  return __get_cpuid_count(7, 0, &unused, &unused, &unused, &features) != 0 &&
         (features & kTileAndBf16) == kTileAndBf16 &&
         syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}
#endif

}  // namespace

std::vector<const CpuKernelSet*> runnable_cpu_kernels() {
  std::vector<const CpuKernelSet*> sets;
#if defined(__x86_64__)
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512vl");
  const bool has_bf16 = has_avx512 && __builtin_cpu_supports("avx512bf16");
  if (has_bf16 && can_use_amx()) sets.push_back(&amx::kSet);
  if (has_bf16) sets.push_back(&avx512_bf16::kSet);
  if (has_avx512) sets.push_back(&avx512::kSet);
  if (has_avx2) sets.push_back(&avx2::kSet);
#endif
  sets.push_back(&baseline::kSet);
  return sets;
}

void set_cpu_threads(int threads) { thread_count = std::max(threads, 1); }

int cpu_threads() { return thread_count; }

void* workspace(Workspace kind, size_t bytes) {
  struct alignas(64) CacheLine {
    std::array<std::byte, 64> bytes;
  };
  thread_local std::array<std::vector<CacheLine>, static_cast<size_t>(Workspace::count)> buffers;
  auto& buffer = buffers[static_cast<size_t>(kind)];
  const size_t lines = bytes / sizeof(CacheLine) + 1;
  if (buffer.size() < lines) buffer = std::vector<CacheLine>(lines);
  return buffer.data();
}

}  // namespace accelbench::kernels
