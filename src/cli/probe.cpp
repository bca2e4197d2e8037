// `probe`: what the device achieves on each of a model's operations, beside its datasheet.
#include "accelbench/error.hpp"
#include "bench/job_checks.hpp"
#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/outputs.hpp"
#include "core/json.hpp"
#include "core/table.hpp"
#include "engine/engine.hpp"

namespace accelbench {
namespace {

struct RateUnit {
  const char* label;
  const char* key;
  double size;
};

constexpr RateUnit kTflops{"TFLOP/s", "tflops", 1e12};
constexpr RateUnit kGigabytes{"GB/s", "gb_per_s", 1e9};

/// Adds a section to the table, and returns its JSON.
Json report_rates(Table& table, const std::string& title, const std::vector<ProbeRate>& rates, RateUnit unit,
                  std::optional<double> datasheet, bool first_is_copy = false) {
  const auto rate_of = [&](const ProbeRate& rate) { return rate.work / rate.seconds / unit.size; };
  table.add();
  table.add({title, "Size", unit.label, datasheet ? "Of datasheet " + human_rate(*datasheet) : "Of datasheet",
             first_is_copy ? "Of copy" : ""});
  Json json = Json::array();
  for (const ProbeRate& rate : rates) {
    const std::optional<double> share = datasheet ? std::optional(rate_of(rate) / *datasheet) : std::nullopt;
    const double of_first = rate_of(rate) / rate_of(rates.front());
    table.add({"  " + rate.name, rate.shape, human_rate(rate_of(rate)),
               share ? percent(*share, 0) : "unknown", first_is_copy ? percent(of_first, 0) : ""});
    json.push_back({{"name", rate.name},
                    {"size", rate.shape},
                    {"seconds", rate.seconds},
                    {unit.key, rate_of(rate)},
                    {"share_of_datasheet", or_null(share)}});
    if (first_is_copy) json.back()["share_of_copy"] = of_first;
  }
  return json;
}

int run_probe(const Arguments& arguments) {
  require_engine();
  Warnings warnings;
  const HardwareTable hardware = hardware_table_from(arguments);
  const DeviceInfo device = device_from(arguments, hardware, warnings);
  const Job job = job_from(arguments, device.is_gpu ? DefaultModel::gpu_slice : DefaultModel::tiny);
  check_job_runs_on(job, device, warnings);
  Job one_layer = job;
  one_layer.model.keep_layers(1);
  check_job_fits(one_layer, device);
  Outputs outputs({job.model.config_path, arguments.text("config").value_or(""),
                   arguments.text("hardware").value_or("")});
  outputs.expect_from(arguments, "output");
  outputs.move_earlier_aside();

  const ProbeResult found = probe_device(job, device, warnings);
  const std::optional<Accelerator> datasheet = hardware.identify(device);
  const Precision precision = job.execution.precision;
  const auto tflops = [&](Precision of) {
    const std::optional<Peak> peak = peak_for(datasheet, of);
    return peak ? std::optional(peak->tflops) : std::nullopt;
  };
  const auto bandwidth = datasheet && datasheet->memory_tb_per_s
                             ? std::optional(*datasheet->memory_tb_per_s * 1000)
                             : std::nullopt;

  Table table;
  table.add({concat(hardware.short_name(device), " (", device.name, "), ", job.model.name, ", ",
                    name_of(precision))});
  Json json{{"schema", "accelbench.probe/1"},
            {"accelerator", hardware.short_name(device)},
            {"model", job.model.name},
            {"precision", name_of(precision)},
            {"attention_kernel", found.attention_kernel}};
  json["products"] = report_rates(table, "Matrix products", found.products, kTflops, tflops(precision));
  json["attention"] =
      report_rates(table, "Attention (" + found.attention_kernel + ")", found.attention, kTflops,
                   tflops(precision == Precision::fp8 ? Precision::bf16 : precision));
  json["memory"] = report_rates(table, "Memory", found.memory, kGigabytes, bandwidth, /*first_is_copy=*/true);
  json["warnings"] = warnings.all();
  outputs.write("output", dump_json(json));
  outputs.print(table.text());
  return kExitOk;
}

}  // namespace

Command probe_command() {
  std::vector<Option> options = step_options();
  options.push_back(output_option());
  return {"probe", "Measure the device's matrix rate, attention rate and memory bandwidth", options,
          run_probe};
}

}  // namespace accelbench
