// `probe`: what the device achieves on each of a model's operations, beside its datasheet.
#include "cli/commands.hpp"
#include "cli/launched.hpp"
#include "cli/outputs.hpp"
#include "cli/placement.hpp"
#include "cli/run_identity.hpp"
#include "engine/engine.hpp"
#include "util/table.hpp"

namespace accelbench {
namespace {

struct ProbeOptions : JobOptions {
  std::string checkpoint_dir = ".";

  ProbeOptions() {
    hide({"layers"});
    group(kCommonGroup);
    add("checkpoint-dir", checkpoint_dir, directory(), "The folder whose write and read speeds are measured",
        {.by_default = "the current folder"});
    add_json_output();
    add_kernel_options();
    add_timeout();
    add_device("Probe the GPU with this number");
  }
};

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
std::vector<ProbeRate> storage_rates(const ProbeOptions& options, Ranks& ranks, Warnings& warnings) {
  const std::filesystem::path folder = options.checkpoint_dir;
  try {
    std::error_code shows_below;
    std::filesystem::create_directories(folder, shows_below);
    return probe_storage(folder, ranks);
  } catch (const RunFailed& failure) {
    if (options.has("checkpoint-dir") || ranks.has_failed()) throw;
    warnings.add(failure.what());
    return {};
  }
}

JobRequest probe_request(const ProbeOptions& options, bool on_gpu) {
  if (options.job.batch_size == kFitToMemory)
    options.refuse("batch-size",
                   "probe needs a number; `accelbench plan --batch-size max` finds the largest");
  JobRequest request = options.job;
  request.layers = 1;  // it has every operation of the model
  request.defaults_to_gpu_slice = on_gpu;
  return request;
}

int probe_on_rank(const ProbeOptions& options, Ranks& ranks) {
  Warnings warnings;
  const Placement placed =
      place_job(options, [&](bool on_gpu) { return probe_request(options, on_gpu); }, 1, ranks, warnings);
  const Job& job = placed.job;
  const RankDevice& device = placed.device;
  require_agreement(ranks, [&] {
    Json settings = defining_fields(workload_json(job, {}));
    settings.update(arithmetic_json(job.execution, device.info, device.accelerator));
    return settings;
  });
  std::optional<Outputs> outputs;
  ranks.together([&] {
    if (ranks.is_first()) outputs.emplace(options, std::vector{job.model.config_path}).move_earlier_aside();
  });

  const std::vector<ProbeRate> storage = storage_rates(options, ranks, warnings);
  const ProbeResult found = [&] {
    const DivertedStdout diverted(ranks.count() > 1);
    return probe_device(job, device.info, ranks, warnings);
  }();
  if (!ranks.is_first()) return kExitOk;
  const std::optional<Accelerator>& datasheet = device.datasheet;
  const Precision precision = job.execution.precision;
  const auto tflops = [&](Precision of) {
    const std::optional<Peak> peak = peak_for(datasheet, of);
    return peak ? std::optional(peak->tflops) : std::nullopt;
  };
  const auto bandwidth = datasheet && datasheet->memory_tb_per_s
                             ? std::optional(*datasheet->memory_tb_per_s * 1000)
                             : std::nullopt;

  Table table;
  table.add({fmt::format("{} ({}), {}, {}", device.accelerator, device.info.name, job.model.name,
                         name_of(precision))});
  Json json{{"schema", "accelbench.probe/1"},
            {"accelerator", device.accelerator},
            {"model", job.model.name},
            {"precision", name_of(precision)},
            {"attention_kernel", found.attention_kernel}};
  json["products"] = report_rates(table, "GEMMs", found.gemms, kTflops, tflops(precision));
  json["attention"] =
      report_rates(table, "Attention (" + found.attention_kernel + ")", found.attention, kTflops,
                   tflops(precision == Precision::fp8 ? Precision::bf16 : precision));
  json["memory"] = report_rates(table, "Memory", found.memory, kGigabytes, bandwidth, /*first_is_copy=*/true);
  json["ranks"] = ranks.count();
  json["collectives"] = report_rates(table, fmt::format("Bus bandwidth, {} ranks", ranks.count()),
                                     found.collectives, kGigabytes, std::nullopt);
  json["storage"] = report_rates(table, "Checkpoint storage", storage, kGigabytes, std::nullopt);
  json["warnings"] = warnings.all();
  outputs->write("output", dump_json(json));
  outputs->finish(table.text());
  return kExitOk;
}

int run_probe(const ProbeOptions& options) {
  require_engine();
  return run_on_ranks(options, [&](Ranks& ranks) { return probe_on_rank(options, ranks); });
}

}  // namespace

Command probe_command() {
  return {{"probe",
           "Measure the GEMM, attention, memory, network and storage rates for a model",
           {"--model llama2-70b --precision fp8"},
           /*runs_on_ranks=*/true},
          run_probe};
}

}  // namespace accelbench
