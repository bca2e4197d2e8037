// `doctor`: whether this build, on these machines, will give right and fast results.
#include <set>

#include "cli/commands.hpp"
#include "cli/diagnosis.hpp"
#include "cli/launched.hpp"
#include "cli/outputs.hpp"
#include "cli/placement.hpp"
#include "engine/engine.hpp"
#include "util/embedded.hpp"
#include "util/host.hpp"
#include "util/table.hpp"

namespace accelbench {
namespace {

struct DoctorOptions : DeviceOptions {
  bool no_audit = false;

  DoctorOptions() {
    add_json_output();
    add_hardware();
    add_flag("no-audit", no_audit, "Skip the audit of the kernels, which takes most of the time");
    add_timeout();
    add_device("Check only the GPU with this number");
  }
};

void check_nccl_versions(const GpuSurvey& gpus, Diagnosis& diagnosis) {
  const std::optional<NcclVersions> versions = nccl_versions();
  if (!versions) return;
  const std::string name = gpus.vendor == "AMD" ? "RCCL" : "NCCL";
  diagnosis.lines.push_back({"", fmt::format("{} {}", name, versions->library)});
  if (versions->headers == versions->library) return;
  diagnosis.findings.push_back(
      {false, name,
       fmt::format("the library is {}, but this build had the headers of {}, whose structs may differ; "
                   "rebuild with the headers that LibTorch came with",
                   versions->library, versions->headers)});
}

/// The ranks of a node take its GPUs in turn, unless the launcher shows each only its own.
std::vector<DeviceInfo> own_gpus(const DoctorOptions& options, const GpuSurvey& gpus, Ranks& ranks) {
  const std::vector<Json> hosts = ranks.exchange(host_name());
  const Json& own = hosts[ranks.rank()];
  const int64_t local_rank = std::count(hosts.begin(), hosts.begin() + ranks.rank(), own);
  const int64_t local_ranks = std::ranges::count(hosts, own);
  require_chosen_gpu(options, gpus);
  std::vector<DeviceInfo> devices = gpus.devices;
  std::erase_if(devices, [&](const DeviceInfo& gpu) {
    return options.device ? gpu.index != options.device
                          : gpus.devices.size() > 1 && gpu.index % local_ranks != local_rank;
  });
  return devices;
}

/// This rank's part of the report.
Json diagnose_rank(const DoctorOptions& options, const HardwareTable& hardware, Ranks& ranks) {
  const DivertedStdout diverted(/*is_needed=*/true);
  const BuildInfo build = build_info();
  const std::string libtorch = libtorch_version();
  const Machine machine = this_machine();
  const std::vector<DeviceInfo> gpus = own_gpus(options, machine.gpus, ranks);
  const bool has_gpus = !machine.gpus.devices.empty();
  const Examination examination{hardware, !options.no_audit,
                                machine.gpus.devices.size() > 1 || (has_gpus && ranks.count() > 1)};

  Diagnosis diagnosis{.findings = examine(machine)};
  diagnosis.lines.push_back(
      {"Build", fmt::format("accelbench {}, {} back end, {}", build.version, build.backend,
                            libtorch.empty() ? "no LibTorch" : "LibTorch " + libtorch)});
  check_nccl_versions(machine.gpus, diagnosis);
  diagnose_device(host_cpu(), !libtorch.empty() && !has_gpus, examination, diagnosis);
  for (const DeviceInfo& gpu : gpus) diagnose_device(gpu, true, examination, diagnosis);
  if (!has_gpus)
    diagnosis.lines.push_back(
        {"GPUs", machine.gpus.problem.empty() ? "none" : "none: " + machine.gpus.problem});
  if (has_gpus && gpus.empty())
    diagnosis.findings.push_back(
        {true, "ranks", "this node has more ranks than GPUs; start one rank for each"});

  Json part{{"host", host_name()}, {"lines", diagnosis.lines}, {"devices", diagnosis.devices}};
  // A job on ranks that are broken or unlike would only hang.
  const std::vector<Json> states =
      ranks.exchange({std::ranges::any_of(diagnosis.findings, &Finding::is_problem), has_gpus});
  if (ranks.count() > 1 && examination.audits &&
      std::ranges::count(states, Json{false, has_gpus}) == ranks.count())
    part["links_passed"] = diagnose_links(has_gpus ? gpus.front() : host_cpu(), ranks, diagnosis);
  part["findings"] = Json::array();
  for (const Finding& finding : diagnosis.findings) {
    part["findings"].push_back({{"level", finding.is_problem ? "problem" : "warning"},
                                {"subject", finding.subject},
                                {"advice", finding.advice}});
  }
  return part;
}

/// Adds every rank's devices, and the findings once for each host.
void pool_ranks(const std::vector<Json>& parts, Table& table, Json& json) {
  std::set<std::string> seen;
  for (size_t rank = 0; rank < parts.size(); ++rank) {
    const Json& part = parts[rank];
    const Json place{{"rank", rank}, {"host", part["host"]}};
    if (parts.size() > 1) table.add({fmt::format("Rank {}", rank), "on " + part["host"].get<std::string>()});
    for (const Json& line : part["lines"]) table.add(line);
    table.add();
    for (Json device : part["devices"]) {
      device.update(place);
      json["devices"].push_back(std::move(device));
    }
    for (Json finding : part["findings"]) {
      if (!seen.insert(brief(part["host"]) + dump_json(finding)).second) continue;
      finding.update(place);
      json["findings"].push_back(std::move(finding));
    }
  }
  if (!parts.front().contains("links_passed")) return;
  const bool passed =
      std::ranges::all_of(parts, [](const Json& part) { return part["links_passed"] == true; });
  json["collectives_passed"] = passed;
  table.add(
      {"Collectives", fmt::format("{} the audit across {} ranks", passed ? "pass" : "FAIL", parts.size())});
}

int doctor_on_rank(const DoctorOptions& options, Ranks& ranks) {
  std::optional<Outputs> outputs;
  std::optional<HardwareTable> hardware;
  ranks.together([&] {
    if (ranks.is_first()) outputs.emplace(options).move_earlier_aside();
    hardware.emplace(options.hardware);
  });
  const std::vector<Json> parts = ranks.exchange(diagnose_rank(options, *hardware, ranks));

  const std::optional<NcclVersions> nccl = nccl_versions();
  Json json{{"schema", "accelbench.doctor/1"},
            {"backend", build_info().backend},
            {"libtorch", libtorch_version()},
            {"nccl", nccl ? Json{{"headers", nccl->headers}, {"library", nccl->library}} : Json()},
            {"ranks", ranks.count()},
            {"devices", Json::array()},
            {"collectives_passed", nullptr},
            {"findings", Json::array()}};
  Table table;
  pool_ranks(parts, table, json);
  bool is_healthy = true;
  for (const Json& finding : json["findings"]) {
    const auto text = [&](const char* key) { return finding[key].get<std::string>(); };
    const bool is_problem = text("level") == "problem";
    is_healthy = is_healthy && !is_problem;
    table.add({is_problem ? "PROBLEM" : "Warning",
               fmt::format("{}{}: {}", ranks.count() > 1 ? text("host") + ", " : "", text("subject"),
                           text("advice"))});
  }
  table.add({"Verdict", is_healthy ? "healthy" : "not healthy"});
  json["healthy"] = is_healthy;
  if (outputs) {
    outputs->write("output", dump_json(json));
    outputs->finish(table.text());
  }
  return is_healthy ? kExitOk : kExitCheckFailed;
}

int run_doctor(const DoctorOptions& options) {
  return run_on_ranks(options, [&](Ranks& ranks) { return doctor_on_rank(options, ranks); });
}

}  // namespace

Command doctor_command() {
  return {{"doctor",
           "Check the build and the machine, and audit each device's kernels",
           {"--output doctor.json"},
           /*runs_on_ranks=*/true},
          run_doctor};
}

}  // namespace accelbench
