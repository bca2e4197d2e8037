#include <unistd.h>

#include "analysis/suite/run_cases.hpp"
#include "util/digest.hpp"
#include "util/embedded.hpp"
#include "util/host.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

/// An upgrade of vLLM rewrites its launcher with the same text, so only the time shows it.
Strings tool_facts(const std::filesystem::path& tool) {
  std::error_code absent;
  Strings facts{tool.string(), std::to_string(last_write_time(tool, absent).time_since_epoch().count())};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view setting = *variable;
    if (setting.starts_with("VLLM_") || setting.starts_with("GGML_")) facts.emplace_back(setting);
  }
  std::ranges::sort(facts);
  return facts;
}

}  // namespace

std::string Node::architecture() const {
  return gpus.empty() ? host_cpu().architecture : gpus[0].architecture;
}

std::string Node::environment_csv(const Case& run) const {
  const DeviceInfo cpu = host_cpu();
  const BuildInfo build = build_info();
  std::vector<Strings> lines{
      {"os_information"},
      {"Host", host_name()},
      {"Kernel", operating_system()},
      {"Time", utc_timestamp()},
      {"NUMA balancing", first_line("/proc/sys/kernel/numa_balancing")},
      {"cpu_information"},
      {"Model name", cpu.name},
      {"Architecture", cpu.architecture},
      {"Usable cores", std::to_string(cpu.compute_units)},
      {"memory_information"},
      {"Total bytes", std::to_string(cpu.total_memory_bytes)},
      {"Free bytes", std::to_string(cpu.free_memory_bytes)},
      {"accelbench_information"},
      {"Version", std::string(build.version)},
      {"Commit", std::string(build.commit)},
      {"Back end", std::string(build.backend)},
      {"LibTorch", libtorch_version},
      {"gpu_information"},
      {"GPUs that this build sees", std::to_string(gpus.size())},
  };
  for (const DeviceInfo& gpu : gpus) {
    const std::string which = fmt::format("GPU {} ", gpu.index);
    lines.insert(lines.end(), {{which + "name", gpu.name},
                               {which + "architecture", gpu.architecture},
                               {which + "address", gpu.pci_address},
                               {which + "memory bytes", std::to_string(gpu.total_memory_bytes)},
                               {which + "driver", gpu.driver_version},
                               {which + "runtime", gpu.runtime_version}});
  }
  lines.push_back({"env_variables"});
  Variables variables = tuning_variables();
  // An entry's variable may be a token.
  for (const auto& variable : run.variables) variables[variable.first] = "(set by the entry)";
  for (const auto& [name, value] : variables) lines.push_back({name, value});

  std::string text = "sep=|\n";
  for (const Strings& line : lines) text += csv::line(line, '|');
  return text;
}

std::string Node::setup_digest(const Case& run) const {
  Strings facts{run.name,
                run.workload,
                run.multiple_results,
                std::to_string(run.devices),
                quote_argv(run.args),
                quote_argv(run.log_scan.errors),
                quote_argv(run.log_scan.benign),
                run.precision,
                run.data,
                run.script.string(),
                libtorch_version,
                host_cpu().name,
                std::string(build_info().commit)};
  for (const DeviceInfo& gpu : gpus)
    facts.insert(facts.end(), {gpu.name, gpu.driver_version, gpu.runtime_version});
  for (const auto& variables : {tuning_variables(), run.variables}) {
    for (const auto& [name, value] : variables) facts.insert(facts.end(), {name, value});
  }
  if (run.is_serving()) facts.push_back(quote_argv(tool_facts(run.job.tool)));
  return Digest().add(quote_argv(facts)).hex();
}

}  // namespace accelbench::suite
