// An NVML with three GPUs. Like an older driver's, it has only the former name for the reasons of throttling.
#include <cstdint>
#include <cstdio>
#include <string_view>

namespace {

struct Gpu {
  std::string_view address;
  uint32_t milliwatts;
  uint64_t throttle_bits;
  uint64_t millijoules;
};

Gpu gpus[] = {{"0000:18:00.0", 70'000, 0x1, 0},
              {"0000:2a:00.0", 690'000, 0x44, 5'000},
              {"0000:3b:00.0", 700'000, 0x4, 0}};
bool is_started = false;

template <typename Value>
int give(Value* out, Value value) {
  *out = value;
  return is_started ? 0 : 1;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int nvmlInit_v2() { return give(&is_started, true); }
int nvmlShutdown() { return give(&is_started, false); }
int nvmlDeviceGetHandleByPciBusId_v2(const char* address, Gpu** found) {
  for (Gpu& gpu : gpus) {
    if (gpu.address == address) return give(found, &gpu);
  }
  return 6;
}
int nvmlDeviceGetPowerUsage(Gpu* gpu, uint32_t* out) { return give(out, gpu->milliwatts); }
int nvmlDeviceGetUUID(Gpu* gpu, char* out, unsigned size) {
  return std::snprintf(out, size, "GPU-%u", gpu->milliwatts) > 0 ? 0 : 1;
}
int nvmlDeviceGetEnforcedPowerLimit(Gpu*, uint32_t*) { return 3; }
int nvmlDeviceGetTotalEnergyConsumption(Gpu* gpu, uint64_t* out) {
  return give(out, gpu->millijoules += 1'000);
}
int nvmlDeviceGetTemperature(Gpu*, int sensor, uint32_t* out) { return sensor == 0 ? give(out, 71U) : 2; }
int nvmlDeviceGetClockInfo(Gpu*, int clock, uint32_t* out) { return give(out, clock == 2 ? 2619U : 1980U); }
int nvmlDeviceGetCurrentClocksThrottleReasons(Gpu* gpu, uint64_t* out) {
  return give(out, gpu->throttle_bits);
}
}
// NOLINTEND(readability-identifier-naming)
