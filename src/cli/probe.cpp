// `probe`: what the device achieves on each of a model's operations, beside its datasheet.
#include "accelbench/error.hpp"
#include "bench/job_checks.hpp"
#include "bench/ranks/agreement.hpp"
#include "bench/storage_probe.hpp"
#include "cli/commands.hpp"
#include "cli/device_options.hpp"
#include "cli/job_options.hpp"
#include "cli/launched.hpp"
#include "cli/outputs.hpp"
#include "cli/run_identity.hpp"
#include "engine/engine.hpp"
#include "util/json.hpp"
#include "util/table.hpp"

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
  if (rates.empty()) return Json::array();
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

/// One that the user did not name may be read-only, and is then passed over.
std::vector<ProbeRate> storage_rates(const Arguments& arguments, Ranks& ranks, Warnings& warnings) {
  const std::filesystem::path folder = arguments.text("checkpoint-dir").value_or(".");
  try {
    std::error_code shows_below;
    std::filesystem::create_directories(folder, shows_below);
    return probe_storage(folder, ranks);
  } catch (const RunFailed& failure) {
    if (arguments.has("checkpoint-dir") || ranks.has_failed()) throw;
    warnings.add(failure.what());
    return {};
  }
}

int run_probe(const Arguments& arguments, Ranks& ranks) {
  Warnings warnings;
  const HardwareTable hardware = hardware_table_from(arguments);
  DeviceInfo device;
  Job job;
  ranks.together([&] {
    device = device_from(arguments, hardware, warnings, ranks.launch());
    job = job_from(arguments, device.is_gpu ? DefaultModel::gpu_slice : DefaultModel::tiny);
    if (wants_largest_batch(arguments))
      arguments.refuse("batch-size", "`plan` says how large that is; give the number");
    settle_tuning(job.execution, device, libtorch_version(), warnings);
    check_job_runs_on(job, device, warnings);
  });
  require_agreement(ranks, [&] {
    Json settings = defining_fields(workload_json(job, {}));
    settings.update(arithmetic_json(job.execution, device, hardware.short_name(device)));
    return settings;
  });
  const Share share = share_devices(ranks, device);
  job.execution.ranks_on_these_cores = share.ranks_on_these_cores;
  Outputs outputs({job.model.config_path, arguments.text("config").value_or(""),
                   arguments.text("hardware").value_or("")});
  ranks.together([&] {
    Job one_layer = job;
    one_layer.model.keep_layers(1);
    check_job_fits(one_layer, device, share.capacity);
    use_spare_memory(one_layer, share.capacity.leaving(kUsualSpare));
    job.execution = one_layer.execution;
    if (!ranks.is_first()) return;
    outputs.expect_from(arguments, "output");
    outputs.move_earlier_aside();
  });

  const std::vector<ProbeRate> storage = storage_rates(arguments, ranks, warnings);
  const ProbeResult found = [&] {
    const DivertedStdout diverted(ranks.count() > 1);
    return probe_device(job, device, ranks, warnings);
  }();
  if (!ranks.is_first()) return kExitOk;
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
  table.add({fmt::format("{} ({}), {}, {}", hardware.short_name(device), device.name, job.model.name,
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
  json["ranks"] = ranks.count();
  json["collectives"] = report_rates(table, fmt::format("Bus bandwidth, {} ranks", ranks.count()),
                                     found.collectives, kGigabytes, std::nullopt);
  json["storage"] = report_rates(table, "Checkpoint storage", storage, kGigabytes, std::nullopt);
  json["warnings"] = warnings.all();
  outputs.write("output", dump_json(json));
  outputs.finish(table.text());
  return kExitOk;
}

}  // namespace

Command probe_command() {
  std::vector<Option> options = step_options();
  options.insert(options.end(), {{"checkpoint-dir", "DIR", "The folder whose storage is measured [this one]"},
                                 timeout_option(),
                                 output_option()});
  return {"probe", "Measure the rates of the device, the links between ranks, and the storage", options,
          [](const Arguments& arguments) {
            return run_on_ranks(arguments, [&](Ranks& ranks) { return run_probe(arguments, ranks); });
          }};
}

}  // namespace accelbench
