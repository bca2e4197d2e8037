// `doctor`: whether this build, on this machine, will give right and fast results.
#include "bench/machine_findings.hpp"
#include "cli/commands.hpp"
#include "cli/launched.hpp"
#include "cli/outputs.hpp"
#include "engine/engine.hpp"
#include "job/hardware_table.hpp"
#include "util/embedded.hpp"
#include "util/host.hpp"
#include "util/table.hpp"
#include "vendor/telemetry/sensor.hpp"

namespace accelbench {
namespace {

struct DoctorOptions : Options {
  DoctorOptions() {
    add_json_output();
    add_hardware();
  }
};

struct Diagnosis {
  Table table;
  Json json;
  std::vector<Finding> findings;
  size_t gpus;
};

Json check_kernels(const DeviceInfo& device, const std::string& label, Diagnosis& diagnosis) {
  std::vector<KernelVerdict> verdicts;
  try {
    verdicts = check_kernels_on(device);
  } catch (const std::runtime_error& failure) {
    diagnosis.findings.push_back(
        {true, label, fmt::format("the kernels could not be checked: {}", failure.what())});
    return Json::array();
  }
  const auto is_attention = [](const KernelVerdict& verdict) {
    return verdict.kernel.starts_with("attention");
  };
  const bool has_attention = std::ranges::any_of(
      verdicts, [&](const KernelVerdict& verdict) { return is_attention(verdict) && verdict.passed(); });
  Json json = Json::array();
  for (const KernelVerdict& verdict : verdicts) {
    json.push_back({{"kernel", verdict.kernel},
                    {"passed", verdict.passed()},
                    {"error_ratio", verdict.error_ratio},
                    {"failure", text_or_null(verdict.failure)}});
    if (verdict.passed()) continue;
    const bool has_stand_in = is_attention(verdict) && has_attention;
    diagnosis.findings.push_back(
        {verdict.is_wrong() || !has_stand_in, label,
         fmt::format("the fused kernel {} {}; {}", verdict.kernel, verdict.complaint(),
                     has_stand_in            ? "a run passes over a back end that fails its own check"
                     : is_attention(verdict) ? "use --attention math"
                                             : "use --kernels reference")});
  }
  diagnosis.table.add(
      {"", fmt::format("{} of {} fused kernels match the reference",
                       std::ranges::count_if(verdicts, &KernelVerdict::passed), verdicts.size())});
  return json;
}

/// A failure is a problem only where there are GPUs to connect.
bool check_collectives(const DeviceInfo& device, const std::string& label, Diagnosis& diagnosis) {
  try {
    const DivertedStdout diverted(/*is_needed=*/true);
    check_collectives_on(device);
  } catch (const std::runtime_error& failure) {
    const bool is_problem = diagnosis.gpus > 1 && dynamic_cast<const BadInput*>(&failure) == nullptr;
    diagnosis.findings.push_back(
        {is_problem, label, fmt::format("the collectives do not work: {}", failure.what())});
    return false;
  }
  diagnosis.table.add({"", "the collectives work in a group of one"});
  return true;
}

void check_nccl_versions(const GpuSurvey& gpus, Diagnosis& diagnosis) {
  const std::optional<NcclVersions> versions = nccl_versions();
  diagnosis.json["nccl"] =
      versions ? Json{{"headers", versions->headers}, {"library", versions->library}} : Json();
  if (!versions) return;
  const std::string name = gpus.vendor == "AMD" ? "RCCL" : "NCCL";
  diagnosis.table.add({"", fmt::format("{} {}", name, versions->library)});
  if (versions->headers == versions->library) return;
  diagnosis.findings.push_back(
      {false, name,
       fmt::format("the library is {}, but this build had the headers of {}, whose structs may differ; "
                   "rebuild with the headers that LibTorch came with",
                   versions->library, versions->headers)});
}

void diagnose_device(const DeviceInfo& device, bool with_kernels, const HardwareTable& hardware,
                     Diagnosis& diagnosis) {
  const std::string label = device.is_gpu ? fmt::format("GPU {}", device.index) : "CPU";
  const std::unique_ptr<Sensor> sensor = open_sensor(device);
  diagnosis.table.add(
      {label, fmt::format("{}, {}, {}{}{}", device.name, device.architecture, device.compute_units,
                          device.is_gpu ? " compute units, " : " cores, ",
                          human_bytes(static_cast<double>(device.total_memory_bytes)))});
  if (device.is_gpu) {
    diagnosis.table.add(
        {"", fmt::format("{}, driver {}, {}, sensors: {}", device.pci_address, device.driver_version,
                         device.runtime_version, sensor ? sensor->source() : "none")});
    if (!hardware.identify(device))
      diagnosis.findings.push_back(
          {false, label, "it is not in the hardware table, so results have no MFU; --hardware FILE adds it"});
  }
  diagnosis.json["devices"].push_back({
      {"accelerator", hardware.short_name(device)},
      {"name", device.name},
      {"architecture", device.architecture},
      {"compute_units", device.compute_units},
      {"memory_bytes", device.total_memory_bytes},
      {"pci_address", device.pci_address},
      {"driver", device.driver_version},
      {"runtime", device.runtime_version},
      {"kernels", with_kernels ? check_kernels(device, label, diagnosis) : Json()},
      {"collectives_passed", with_kernels ? Json(check_collectives(device, label, diagnosis)) : Json()},
  });
}

int run_doctor(const DoctorOptions& options) {
  Outputs outputs(options);
  outputs.move_earlier_aside();
  const HardwareTable hardware(options.hardware);
  const BuildInfo build = build_info();
  const std::string libtorch = libtorch_version();
  Machine machine = this_machine();

  Diagnosis diagnosis{
      .json = {{"schema", "accelbench.doctor/1"}, {"backend", build.backend}, {"libtorch", libtorch}},
      .findings = examine(machine),
      .gpus = machine.gpus.devices.size()};
  diagnosis.table.add({"Build", fmt::format("accelbench {}, {} back end, {}", build.version, build.backend,
                                            libtorch.empty() ? "no LibTorch" : "LibTorch " + libtorch)});
  check_nccl_versions(machine.gpus, diagnosis);
  diagnose_device(host_cpu(), !libtorch.empty() && machine.gpus.devices.empty(), hardware, diagnosis);
  for (const DeviceInfo& gpu : machine.gpus.devices) diagnose_device(gpu, true, hardware, diagnosis);
  if (machine.gpus.devices.empty())
    diagnosis.table.add({"GPUs", machine.gpus.problem.empty() ? "none" : "none: " + machine.gpus.problem});

  diagnosis.table.add();
  diagnosis.json["findings"] = Json::array();
  for (const Finding& finding : diagnosis.findings) {
    diagnosis.table.add(
        {finding.is_problem ? "PROBLEM" : "Warning", fmt::format("{}: {}", finding.subject, finding.advice)});
    diagnosis.json["findings"].push_back({{"level", finding.is_problem ? "problem" : "warning"},
                                          {"subject", finding.subject},
                                          {"advice", finding.advice}});
  }
  const bool is_healthy = std::ranges::none_of(diagnosis.findings, &Finding::is_problem);
  diagnosis.table.add({"Verdict", is_healthy ? "healthy" : "not healthy"});
  diagnosis.json["healthy"] = is_healthy;
  outputs.write("output", dump_json(diagnosis.json));
  outputs.finish(diagnosis.table.text());
  return is_healthy ? kExitOk : kExitCheckFailed;
}

}  // namespace

Command doctor_command() {
  return {
      {"doctor", "Check that this build, this machine and the fused kernels work", {"--output doctor.json"}},
      run_doctor};
}

}  // namespace accelbench
