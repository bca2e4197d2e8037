// The engine of the analysis build.
#include "accelbench/error.hpp"
#include "engine/engine.hpp"

namespace accelbench {
namespace {

[[noreturn]] void no_engine() {
  throw BadInput("this is the analysis build, which runs no model; build the cpu, cuda or rocm preset");
}

}  // namespace

std::string libtorch_version() { return ""; }

void require_engine() { no_engine(); }

std::string cpu_kernel_set() { no_engine(); }

std::unique_ptr<SharedStore> open_store(const Launch& /*launch*/, double /*timeout_s*/) { no_engine(); }

std::unique_ptr<Trainer> make_trainer(const TrainerInputs& /*inputs*/, const DeviceInfo& /*device*/) {
  no_engine();
}

std::vector<KernelVerdict> check_kernels_on(const DeviceInfo& /*device*/) { no_engine(); }

std::vector<KernelVerdict> check_collectives_across(const DeviceInfo& /*device*/, Ranks& /*ranks*/) {
  no_engine();
}

void check_collectives_on(const DeviceInfo& /*device*/) { no_engine(); }

std::optional<NcclVersions> nccl_versions() { return std::nullopt; }

Ceilings measure_ceilings(const Job& /*job*/, const DeviceInfo& /*device*/) { no_engine(); }

ProbeResult probe_device(const Job& /*job*/, const DeviceInfo& /*device*/, Ranks& /*ranks*/,
                         Warnings& /*warnings*/) {
  no_engine();
}

}  // namespace accelbench
