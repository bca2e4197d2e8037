// `doctor`: whether this build, on this machine, will give right and fast results.
#include "accelbench/error.hpp"
#include "bench/machine_findings.hpp"
#include "cli/commands.hpp"
#include "cli/device_options.hpp"
#include "cli/outputs.hpp"
#include "core/embedded.hpp"
#include "core/host.hpp"
#include "core/json.hpp"
#include "core/table.hpp"
#include "engine/engine.hpp"
#include "vendor/telemetry/sensor.hpp"

namespace accelbench {
namespace {

struct Diagnosis {
  Table table;
  Json json;
  std::vector<Finding> findings;
};

Json check_kernels(const DeviceInfo& device, const std::string& label, Diagnosis& diagnosis) {
  Json json = Json::array();
  std::vector<std::string> passed;
  try {
    for (const KernelVerdict& verdict : check_kernels_on(device)) {
      json.push_back(
          {{"kernel", verdict.kernel}, {"passed", verdict.passed()}, {"error_ratio", verdict.error_ratio}});
      if (verdict.passed()) {
        passed.push_back(verdict.kernel);
        continue;
      }
      diagnosis.findings.push_back(
          {true, label,
           concat("the fused kernel ", verdict.kernel, " is off by ", significant(verdict.error_ratio, 3),
                  " times what rounding allows (", verdict.worst_case, "); ",
                  verdict.kernel == "attention" ? "choose another with --attention"
                                                : "use --kernels reference")});
    }
  } catch (const std::runtime_error& failure) {
    diagnosis.findings.push_back({true, label, concat("the kernels could not be checked: ", failure.what())});
  }
  diagnosis.table.add({"", concat(passed.size(), " of ", json.size(), " fused kernels match the reference")});
  return json;
}

void diagnose_device(const DeviceInfo& device, bool with_kernels, const HardwareTable& hardware,
                     Diagnosis& diagnosis) {
  const std::string label = device.is_gpu ? concat("GPU ", device.index) : "CPU";
  const std::unique_ptr<Sensor> sensor = open_sensor(device);
  diagnosis.table.add({label, concat(device.name, ", ", device.architecture, ", ", device.compute_units,
                                     device.is_gpu ? " compute units, " : " cores, ",
                                     human_bytes(static_cast<double>(device.total_memory_bytes)))});
  if (device.is_gpu) {
    diagnosis.table.add(
        {"", concat(device.pci_address, ", driver ", device.driver_version, ", ", device.runtime_version,
                    ", sensors: ", sensor ? sensor->source() : "none")});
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
  });
}

int run_doctor(const Arguments& arguments) {
  Outputs outputs({arguments.text("hardware").value_or("")});
  outputs.expect_from(arguments, "output");
  outputs.move_earlier_aside();
  const HardwareTable hardware = hardware_table_from(arguments);
  const BuildInfo build = build_info();
  const std::string libtorch = libtorch_version();
  Machine machine = this_machine();

  Diagnosis diagnosis{
      .json = {{"schema", "accelbench.doctor/1"}, {"backend", build.backend}, {"libtorch", libtorch}},
      .findings = examine(machine)};
  diagnosis.table.add({"Build", concat("accelbench ", build.version, ", ", build.backend, " back end, ",
                                       libtorch.empty() ? "no LibTorch" : "LibTorch " + libtorch)});
  diagnose_device(host_cpu(), !libtorch.empty() && machine.gpus.devices.empty(), hardware, diagnosis);
  for (const DeviceInfo& gpu : machine.gpus.devices) diagnose_device(gpu, true, hardware, diagnosis);
  if (machine.gpus.devices.empty())
    diagnosis.table.add({"GPUs", machine.gpus.problem.empty() ? "none" : "none: " + machine.gpus.problem});

  diagnosis.table.add();
  diagnosis.json["findings"] = Json::array();
  for (const Finding& finding : diagnosis.findings) {
    diagnosis.table.add(
        {finding.is_problem ? "PROBLEM" : "Warning", concat(finding.subject, ": ", finding.advice)});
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
  return {"doctor",
          "Check this build, this machine and the fused kernels",
          {hardware_option(), output_option()},
          run_doctor};
}

}  // namespace accelbench
