// What is made of a GPU and its machine, from descriptions of them.
#include <gmock/gmock.h>

#include "accelbench/error.hpp"
#include "bench/job_checks.hpp"
#include "bench/machine_findings.hpp"
#include "core/hardware_table.hpp"
#include "tests/unit/fake_tree.hpp"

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
}

TEST(Doctor, FindsAGpuThatTheBuildCannotReach) {
  const FakeTree tree;
  tree.write("sys/class/kfd/kfd/dev", "");
  EXPECT_THAT(subjects_of({{}, 8, 8, 8e9, {}, tree.root()}), ElementsAre("/dev/kfd!"));
  tree.write("dev/kfd", "");
  EXPECT_THAT(subjects_of({{.vendor = "NVIDIA"}, 8, 8, 8e9, {}, tree.root()}), ElementsAre("build!"));
  EXPECT_THAT(build_mismatch({}, tree.root()), HasSubstr("not the rocm build"));
  EXPECT_EQ(build_mismatch({"AMD", {DeviceInfo()}}, tree.root()), "");
}

}  // namespace
}  // namespace accelbench
