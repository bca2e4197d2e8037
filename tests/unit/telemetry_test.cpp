#include <gmock/gmock.h>

#include "bench/result.hpp"
#include "tests/unit/fake_tree.hpp"
#include "util/clock.hpp"
#include "vendor/pci.hpp"

namespace accelbench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Nvml, ReadsTheDeviceAtThePciAddress) {
  const Reading busy = open_nvml("0000:2a:00.0", ACCELBENCH_MOCK_NVML)->read();
  EXPECT_EQ(busy.watts, 690);
  EXPECT_EQ(busy.celsius, 71);
  EXPECT_EQ(busy.core_mhz, 1980);
  EXPECT_EQ(busy.memory_mhz, 2619);
  EXPECT_FALSE(busy.limit_watts);
  EXPECT_THAT(busy.throttled_by, ElementsAre("temperature"));
  EXPECT_TRUE(busy.is_power_capped);
  EXPECT_THAT(open_nvml("0000:18:00.0", ACCELBENCH_MOCK_NVML)->read().throttled_by, IsEmpty());
}

TEST(Boards, AreIdentifiedAsFarAsTheDriverGoes) {
  const BoardIdentity nvidia = open_nvml("0000:2a:00.0", ACCELBENCH_MOCK_NVML)->identity();
  EXPECT_EQ(nvidia.uuid, "GPU-690000");
  EXPECT_EQ(nvidia.vbios, "");
  const FakeTree sysfs;
  for (const auto& [file, value] :
       {std::pair("hwmon/hwmon7/name", "amdgpu"), {"unique_id", "9a3c"}, {"vbios_version", "113-M3"}})
    sysfs.write(std::string("bus/pci/devices/0000:c5:00.0/") + file, value);
  const BoardIdentity amd = open_amd_sysfs("0000:c5:00.0", sysfs.root())->identity();
  EXPECT_EQ(amd.uuid, "9a3c");
  EXPECT_EQ(amd.vbios, "113-M3");
}

TEST(Nvml, IsAbsentWithoutTheLibraryOrTheDevice) {
  EXPECT_EQ(open_nvml("0000:99:00.0", ACCELBENCH_MOCK_NVML), nullptr);
  Warnings warnings;
  TelemetrySampler sampler(open_nvml("0000:18:00.0", "libno-such-library.so"));
  sampler.set_running(true);
  EXPECT_FALSE(sampler.finish(warnings));
}

TEST(AmdSysfs, ReadsTheDeviceAtThePciAddress) {
  const FakeTree sysfs;
  for (const auto& [file, value] : {std::pair("name", "amdgpu"),
                                    {"power1_input", "748000000"},
                                    {"power1_cap", "750000000"},
                                    {"temp2_input", "80000"},
                                    {"temp2_crit", "100000"},
                                    {"freq1_input", "2100000000"}})
    sysfs.write(std::string("bus/pci/devices/0000:c5:00.0/hwmon/hwmon7/") + file, value);
  sysfs.write("bus/pci/devices/0000:05:00.0/hwmon/hwmon0/name", "amdgpu");
  sysfs.write("bus/pci/devices/0000:05:00.0/hwmon/hwmon0/power1_average", "90000000");

  const Reading busy = open_amd_sysfs("0000:C5:00.0", sysfs.root())->read();
  EXPECT_DOUBLE_EQ(*busy.watts, 748);
  EXPECT_DOUBLE_EQ(*busy.celsius, 80);
  EXPECT_DOUBLE_EQ(*busy.core_mhz, 2100);
  EXPECT_FALSE(busy.memory_mhz);
  EXPECT_TRUE(busy.is_power_capped);
  EXPECT_THAT(busy.throttled_by, IsEmpty());
  EXPECT_DOUBLE_EQ(*open_amd_sysfs("0000:05:00.0", sysfs.root())->read().watts, 90);
  EXPECT_EQ(open_amd_sysfs("0000:99:00.0", sysfs.root()), nullptr);
}

TEST(AmdSysfs, GivesNoPowerForADieThatReportsItsModules) {
  const FakeTree sysfs;
  sysfs.write("bus/pci/devices/0000:c1:00.0/device", "0x740c");
  for (const auto& [file, value] :
       {std::pair("name", "amdgpu"), {"power1_average", "500000000"}, {"power1_cap", "500000000"}})
    sysfs.write(std::string("bus/pci/devices/0000:c1:00.0/hwmon/hwmon1/") + file, value);
  const Reading reading = open_amd_sysfs("0000:c1:00.0", sysfs.root())->read();
  EXPECT_FALSE(reading.watts);
  EXPECT_TRUE(reading.is_power_capped);
}

TEST(PciDevice, NamesWhatHipLeavesUnnamed) {
  const FakeTree sysfs;
  const auto name = [&](const char* id, const char* reported) {
    sysfs.write("bus/pci/devices/0000:c1:00.0/device", id);
    return PciDevice("0000:C1:00.0", sysfs.root()).product_name(reported);
  };
  EXPECT_EQ(name("0x75a3", "AMD Radeon Graphics"), "AMD Instinct MI355X");
  EXPECT_EQ(name("0x75a0", "AMD Radeon Graphics"), "AMD Instinct MI350X");
  EXPECT_EQ(name("0x74a1", "AMD Radeon Graphics"), "AMD Radeon Graphics");
  EXPECT_EQ(name("0x75a3", "Another vendor's"), "Another vendor's");
  EXPECT_EQ(name("0x75a3", ""), "AMD Instinct MI355X");
  EXPECT_EQ(name("0x74a1", " "), "AMD Radeon Graphics");
}

TEST(Telemetry, TakesEnergyFromTheCounterAndWarnsOfThrottling) {
  TelemetrySampler sampler(open_nvml("0000:2a:00.0", ACCELBENCH_MOCK_NVML));
  for (const bool is_timed : {true, false, true}) sampler.set_running(is_timed);
  Warnings warnings;
  const Telemetry found = *sampler.finish(warnings);
  // The counter gains a joule at each reading, and the one between the two regions is not counted.
  EXPECT_NEAR(*found.joules, static_cast<double>(found.readings - 2), 1e-9);
  EXPECT_THAT(warnings.all(), ElementsAre(HasSubstr("throttled for 100%")));
}

TEST(Telemetry, CountsOnlyTheReadingsWithinTheWindows) {
  TelemetrySampler sampler(open_nvml("0000:18:00.0", ACCELBENCH_MOCK_NVML));
  std::vector<double> times_s;
  for (int region = 0; region < 3; ++region) {
    times_s.push_back(monotonic_seconds());
    for (const bool is_running : {true, false}) sampler.set_running(is_running);
  }
  Warnings warnings;
  const Telemetry found = *sampler.finish(warnings, {{times_s[1], times_s[2]}});
  // Of one region, whose first reading adds nothing.
  EXPECT_NEAR(*found.joules, static_cast<double>(found.readings - 1), 1e-9);
  EXPECT_FALSE(sampler.finish(warnings, {{0, times_s[0]}}));
}

TEST(Telemetry, APowerCapIsNoThrottlingUnlessTheLimitIsLow) {
  TelemetrySampler sampler(open_nvml("0000:3b:00.0", ACCELBENCH_MOCK_NVML));
  sampler.set_running(true);
  Warnings warnings;
  Telemetry found = *sampler.finish(warnings);
  EXPECT_EQ(found.power_capped_share, 1);
  EXPECT_EQ(found.throttled_share, 0);
  for (const std::optional<double> limit : {std::optional<double>(), {0}, {700}, {500}}) {
    EXPECT_THAT(warnings.all(), IsEmpty());
    found.limit_watts = limit;
    warn_of_low_power_limit(found, {.watts = 700}, warnings);
  }
  EXPECT_THAT(warnings.all(), ElementsAre(HasSubstr("500 W, below the 700 W")));
}

TEST(Telemetry, IntegratesPowerOverTheTimedRegionsOnly) {
  Warnings warnings;
  TrainingRun training{.record = {.replicate_seconds = {2, 1}},
                       .throughput = Throughput{.replicates = {.tokens_per_s = {2000, 500}}}};
  training.telemetry = summarise_telemetry(
      "", {{{0, {.watts = 100}}, {2, {.watts = 300}}}, {{50, {.watts = 500}}, {51, {.watts = 500}}}},
      warnings);
  EXPECT_EQ(training.telemetry->joules, 900);
  EXPECT_EQ(training.telemetry->mean_watts, 300);
  EXPECT_EQ(training.tokens_per_joule(), 5);
  EXPECT_THAT(warnings.all(), IsEmpty());
}

TEST(Telemetry, ZeroPowerIsNoReading) {
  Warnings warnings;
  EXPECT_FALSE(summarise_telemetry("", {{{0, {.watts = 0}}, {1, {.watts = 0}}}}, warnings).mean_watts);
}

}  // namespace
}  // namespace accelbench
