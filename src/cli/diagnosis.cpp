#include "cli/diagnosis.hpp"

#include "engine/engine.hpp"
#include "vendor/telemetry/sensor.hpp"

namespace accelbench {
namespace {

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
  const bool has_attention = std::ranges::any_of(verdicts, [&](const KernelVerdict& verdict) {
    return is_attention(verdict) && verdict.passed() && verdict.kernel != "attention (math)";
  });
  Json json = Json::array();
  for (const KernelVerdict& verdict : verdicts) {
    json.push_back({{"kernel", verdict.kernel},
                    {"passed", verdict.passed()},
                    {"error_ratio", verdict.error_ratio},
                    {"failure", text_or_null(verdict.failure)}});
    if (verdict.passed()) continue;
    const bool has_stand_in = is_attention(verdict) && has_attention;
    diagnosis.findings.push_back({verdict.is_wrong() || !has_stand_in, label,
                                  fmt::format("{} {}; {}", verdict.kernel, verdict.complaint(),
                                              has_stand_in ? "use another back end, with --attention"
                                              : is_attention(verdict) ? "use --attention math"
                                              : contains(verdict.kernel, "gemm")
                                                  ? "it is the vendor's, so report it with a run's reproducer"
                                                  : "use --kernels reference")});
  }
  diagnosis.lines.push_back(
      {"", fmt::format("{} of {} kernels pass the audit",
                       std::ranges::count_if(verdicts, &KernelVerdict::passed), verdicts.size())});
  return json;
}

/// A failure is a problem only where there are GPUs to connect.
bool check_collectives(const DeviceInfo& device, const std::string& label, bool has_gpus_to_connect,
                       Diagnosis& diagnosis) {
  try {
    check_collectives_on(device);
  } catch (const std::runtime_error& failure) {
    const bool is_problem = has_gpus_to_connect && dynamic_cast<const BadInput*>(&failure) == nullptr;
    diagnosis.findings.push_back(
        {is_problem, label, fmt::format("the collectives do not work: {}", failure.what())});
    return false;
  }
  diagnosis.lines.push_back({"", "the collectives work in a group of one"});
  return true;
}

}  // namespace

void diagnose_device(const DeviceInfo& device, bool will_train, const Examination& examination,
                     Diagnosis& diagnosis) {
  const HardwareTable& hardware = examination.hardware;
  const std::string label = device.is_gpu ? fmt::format("GPU {}", device.index) : "CPU";
  const std::unique_ptr<Sensor> sensor = open_sensor(device);
  diagnosis.lines.push_back(
      {label, fmt::format("{}, {}, {}{}{}", device.name, device.architecture, device.compute_units,
                          device.is_gpu ? " compute units, " : " cores, ",
                          human_bytes(static_cast<double>(device.total_memory_bytes)))});
  if (device.is_gpu) {
    diagnosis.lines.push_back(
        {"", fmt::format("{}, driver {}, {}, sensors: {}", device.pci_address, device.driver_version,
                         device.runtime_version, sensor ? sensor->source() : "none")});
    if (!hardware.identify(device))
      diagnosis.findings.push_back(
          {false, label, "it is not in the hardware table, so results have no MFU; --hardware FILE adds it"});
  }
  const auto [uuid, vbios] = sensor ? sensor->identity() : BoardIdentity();
  if (!uuid.empty() || !vbios.empty())
    diagnosis.lines.push_back({"", fmt::format("{}, VBIOS {}", uuid, vbios)});
  diagnosis.devices.push_back({
      {"accelerator", hardware.short_name(device)},
      {"name", device.name},
      {"architecture", device.architecture},
      {"compute_units", device.compute_units},
      {"memory_bytes", device.total_memory_bytes},
      {"pci_address", device.pci_address},
      {"uuid", text_or_null(uuid)},
      {"vbios", text_or_null(vbios)},
      {"driver", device.driver_version},
      {"runtime", device.runtime_version},
      {"kernels", will_train && examination.audits ? check_kernels(device, label, diagnosis) : Json()},
      {"collectives_passed",
       will_train ? Json(check_collectives(device, label, examination.has_gpus_to_connect, diagnosis))
                  : Json()},
  });
}

bool diagnose_links(const DeviceInfo& device, Ranks& ranks, Diagnosis& diagnosis) {
  const std::vector<KernelVerdict> verdicts = check_collectives_across(device, ranks);
  for (const KernelVerdict& verdict : verdicts) {
    if (!verdict.passed())
      diagnosis.findings.push_back(
          {true, "collectives", fmt::format("{} {}", verdict.kernel, verdict.complaint())});
  }
  return !verdicts.empty() && std::ranges::all_of(verdicts, &KernelVerdict::passed);
}

}  // namespace accelbench
