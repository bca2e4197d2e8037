// What is made of a GPU and its machine, from descriptions of them.
#include <gmock/gmock.h>

#include "accelbench/error.hpp"
#include "bench/job_checks.hpp"
#include "bench/machine_findings.hpp"
#include "job/hardware_table.hpp"
#include "job/memory_plan.hpp"
#include "tests/unit/fake_tree.hpp"
#include "vendor/pci.hpp"

namespace accelbench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

DeviceInfo gpu(const char* name, const char* architecture, int64_t compute_units, int64_t gib) {
  return {.is_gpu = true,
          .name = name,
          .architecture = architecture,
          .compute_units = compute_units,
          .total_memory_bytes = gib << 30,
          .free_memory_bytes = gib << 30};
}

TEST(HardwareTable, TellsSiblingsApart) {
  const HardwareTable table;
  EXPECT_EQ(table.short_name(gpu("NVIDIA H100 80GB HBM3", "sm_90", 132, 79)), "h100");
  EXPECT_EQ(table.short_name(gpu("NVIDIA H100 PCIe", "sm_90", 114, 79)), "h100-pcie");
  EXPECT_EQ(table.short_name(gpu("AMD Radeon Graphics", "gfx942", 304, 192)), "mi300x");
  EXPECT_EQ(table.short_name(gpu("AMD Radeon Graphics", "gfx942", 304, 256)), "mi325x");
  const FakeTree sysfs;
  const std::string unnamed = PciDevice("0000:c1:00.0", sysfs.root()).product_name("");
  EXPECT_NO_THROW(table.require("mi300x", gpu(unnamed.c_str(), "gfx942", 304, 192)));
}

TEST(HardwareTable, GuessesNoPeak) {
  const HardwareTable table;
  for (const DeviceInfo& device :
       {gpu("NVIDIA RTX 9000", "sm_90", 132, 79), gpu("NVIDIA H100 80GB HBM3 MIG 3g.40gb", "sm_90", 60, 39),
        gpu("AMD Instinct MI300X", "gfx942", 38, 24)})
    EXPECT_FALSE(peak_for(table.identify(device), Precision::bf16)) << device.name;
  EXPECT_FALSE(peak_for(table.named("v100"), Precision::bf16));
  EXPECT_EQ(peak_for(table.named("h100"), Precision::bf16)->tflops, 989);
  EXPECT_EQ(peak_for(table.named("h100"), Precision::fp8)->format, "fp8");
}

TEST(HardwareTable, HoldsTheNamedAcceleratorAgainstTheDevice) {
  const DeviceInfo device = gpu("NVIDIA H100 PCIe", "sm_90", 114, 79);
  EXPECT_NO_THROW(HardwareTable().require("H100", device));
  for (const char* name : {"mi300x", "h100-nvl"})
    EXPECT_THAT([&] { HardwareTable().require(name, device); },
                ThrowsMessage<BadInput>(HasSubstr("H100 PCIe")));
}

TEST(JobChecks, RefuseAPrecisionThatTheDeviceLacks) {
  Warnings warnings;
  Job job{.model = find_model("tiny")};
  const auto on = [&](const char* architecture) {
    return [&, architecture] { check_job_runs_on(job, gpu("GPU", architecture, 1, 80), warnings); };
  };
  EXPECT_THAT(on("sm_70"), ThrowsMessage<BadInput>(HasSubstr("no bf16")));
  job.execution.precision = Precision::fp8;
  for (const char* older : {"sm_80", "gfx90a"})
    EXPECT_THAT(on(older), ThrowsMessage<BadInput>(HasSubstr("no fp8")));
  for (const char* newer : {"sm_89", "sm_100", "gfx942"}) EXPECT_NO_THROW(on(newer)());
}

TEST(JobChecks, TuneOnlyWhereThereAreKernelsToChooseFrom) {
  for (const auto& [architecture, version, tunes] : {std::tuple("sm_90", "2.11.0", false),
                                                     {"sm_90", "2.13.1", false},
                                                     {"sm_90", "2.14.0", true},
                                                     {"sm_90", "3.0.0", true},
                                                     {"gfx942", "2.10.0", true}}) {
    Execution execution{.tune = true};
    Warnings warnings;
    settle_tuning(execution, gpu("GPU", architecture, 1, 80), version, warnings);
    EXPECT_EQ(execution.tune, tunes) << architecture << " " << version;
    EXPECT_EQ(warnings.all().empty(), tunes);
  }
}

TEST(UsableMemory, IsTheTablesFigureOnAnIdleGpuAndLessOnABusyOne) {
  const Accelerator row = HardwareTable().named("h100");
  const DeviceInfo device{.total_memory_bytes = int64_t{81079} << 20};
  const auto usable_gib = [&](int64_t taken_mib) {
    return static_cast<double>(usable_gpu_bytes(device, device.total_memory_bytes - (taken_mib << 20), row)) /
           0x1p30;
  };
  EXPECT_NEAR(usable_gib(520), row.memory_gib, 1e-6);
  EXPECT_NEAR(usable_gib(520 + 10240), row.memory_gib - 10, 0.5);
}

std::vector<std::string> subjects_of(const Machine& machine) {
  std::vector<std::string> subjects;
  for (const Finding& finding : examine(machine))
    subjects.push_back(finding.subject + (finding.is_problem ? "!" : ""));
  return subjects;
}

TEST(Doctor, NamesEachCostlySetting) {
  const FakeTree tree;
  tree.write("proc/sys/kernel/numa_balancing", "0");
  EXPECT_THAT(subjects_of({{}, 2, 2, 8e9, {{"CUDA_LAUNCH_BLOCKING", "0"}}, tree.root()}), IsEmpty());
  tree.write("proc/sys/kernel/numa_balancing", "1");
  EXPECT_THAT(subjects_of({{}, 1, 96, 64e6, {{"CUDA_LAUNCH_BLOCKING", "1"}}, tree.root()}),
              ElementsAre("core binding", "/dev/shm", "NUMA balancing", "CUDA_LAUNCH_BLOCKING"));
  tree.write("proc/sys/kernel/numa_balancing", "0");
  EXPECT_THAT(subjects_of({{}, 2, 2, 8e9, {{"HSA_NO_SCRATCH_RECLAIM", "1"}}, tree.root()}), IsEmpty());
  EXPECT_THAT(subjects_of({{}, 2, 2, 8e9, {{"HSA_NO_SCRATCH_RECLAIM", "0"}}, tree.root()}),
              ElementsAre("HSA_NO_SCRATCH_RECLAIM"));
}

TEST(Doctor, FindsAGpuThatTheBuildCannotReach) {
  const FakeTree tree;
  tree.write("sys/class/kfd/kfd/dev", "");
  EXPECT_THAT(subjects_of({{}, 8, 8, 8e9, {}, tree.root()}), ElementsAre("/dev/kfd!"));
  tree.write("dev/kfd", "");
  EXPECT_THAT(subjects_of({{.vendor = "NVIDIA"}, 8, 8, 8e9, {}, tree.root()}), ElementsAre("build!"));
  EXPECT_THAT(find_unusable_gpu({}, tree.root())->advice, HasSubstr("not the rocm build"));
  EXPECT_FALSE(find_unusable_gpu({"AMD", {DeviceInfo()}}, tree.root()));
}

TEST(UnusableGpu, IsAnyDriverWithoutADevice) {
  const GpuSurvey none{"NVIDIA", {}, "no device is visible"};
  const auto advice_with = [&](const std::vector<std::string>& files) {
    const FakeTree tree;
    for (const std::string& file : files) tree.write(file, "");
    return find_unusable_gpu(none, tree.root()).value_or(Finding()).advice;
  };
  EXPECT_EQ(advice_with({}), "");
  EXPECT_EQ(advice_with({"dev/dxg"}), "");
  EXPECT_THAT(advice_with({"dev/nvidiactl"}), HasSubstr("no device is visible"));
  EXPECT_THAT(advice_with({"dev/dxg", "usr/lib/wsl/lib/nvidia-smi"}), HasSubstr("no device is visible"));
  EXPECT_THAT(advice_with({"proc/driver/nvidia/version"}), HasSubstr("--gpus all"));
}

}  // namespace
}  // namespace accelbench
