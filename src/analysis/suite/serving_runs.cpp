#include "analysis/suite/serving_runs.hpp"

#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/serving/import.hpp"
#include "job/hardware_table.hpp"
#include "util/host.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

/// Empty if neither the machine nor the user says.
std::string vllm_accelerator(const ServingJob& job, const VllmEngine& engine, const Node& node) {
  std::string found = engine.is_on_cpu ? "cpu" : "";
  const auto is_like_first = [&](const DeviceInfo& gpu) { return gpu.name == node.gpus[0].name; };
  if (found.empty() && !node.gpus.empty() && std::ranges::all_of(node.gpus, is_like_first))
    found = HardwareTable().short_name(node.gpus[0]);
  if (found.empty()) return job.accelerator;
  if (contains(found, lowercase(job.accelerator))) return found;
  throw RunFailed(fmt::format("it ran on {} and not on {}", found, in_quotes(job.accelerator)));
}

serving::Facts known_facts(const ServingJob& job, const Node& node, std::string_view log) {
  serving::Facts facts{.accelerator = job.accelerator, .devices = job.devices, .output_len = job.output_len};
  if (!job.is_vllm()) return facts;
  const VllmEngine engine = read_vllm_engine(job, log);
  facts.accelerator = vllm_accelerator(job, engine, node);
  facts.model = job.model;
  facts.precision = engine.precision;
  if (job.benchmark != ServingBenchmark::throughput) facts.batch_size = job.concurrency;
  if (job.benchmark == ServingBenchmark::latency) facts.input_len = job.input_len;
  return facts;
}

void require_as_asked(const ServingJob& job, const serving::Point& point) {
  const int64_t completed = point.completed_requests.value_or(job.prompts);
  const bool counts_requests = job.is_vllm() && job.benchmark != ServingBenchmark::latency;
  if (point.failed_requests > 0 || (counts_requests && completed != job.prompts))
    throw RunFailed(fmt::format("only {} of its {} requests completed", completed, job.prompts));
  if (!point.has_speed()) throw RunFailed("it measured no output");
  // Random tokens that are decoded and encoded again may change in number a little.
  const auto require_length = [](const char* what, double length, int64_t asked, double slack) {
    if (std::abs(length / static_cast<double>(asked) - 1) > 0.01 + slack / static_cast<double>(asked))
      throw RunFailed(fmt::format("its {} averaged {:.1f} tokens and not {}", what, length, asked));
  };
  require_length("outputs", point.output_len.value_or(0), job.output_len, 0);
  require_length("prompts", point.input_len.value_or(0), job.input_len, 2);
}

/// The tokens of a prompt and its output, over the sum of the times that llama-bench took for each.
std::optional<double> stream_total(const ServingJob& job, const serving::Point& point) {
  if (!(point.prefill_tokens_per_sec > 0.0 && point.output_tokens_per_sec > 0.0)) return std::nullopt;
  const auto input = static_cast<double>(job.input_len);
  const auto output = static_cast<double>(job.output_len);
  return (input + output) / (input / *point.prefill_tokens_per_sec + output / *point.output_tokens_per_sec);
}

/// MAD's metrics, whose rates are of all devices. It labels `latency` ms, but gives seconds, as we do.
CsvTable mad_rows(const ServingJob& job, const serving::Point& point) {
  CsvTable table{{"unit"}};
  const auto add = [&](const char* metric, std::optional<double> figure, const char* unit) {
    if (!(figure > 0.0)) throw RunFailed(fmt::format("it measured no {}", metric));
    table.rows.push_back({{"metric", metric},
                          {"performance", fmt::format("{}", *figure)},
                          {"unit", unit},
                          {"training_precision", point.precision}});
  };
  if (job.benchmark == ServingBenchmark::latency) add("latency", point.e2e_ms.mean.value_or(0) / 1000, "s");
  add("throughput_tot", job.is_vllm() ? point.total_tokens_per_sec : stream_total(job, point), "tok/sec");
  add("throughput_gen", point.output_tokens_per_sec, "tok/sec");
  if (!job.is_vllm()) add("throughput_prompt", point.prefill_tokens_per_sec, "tok/sec");
  if (job.benchmark != ServingBenchmark::serving) return table;
  add("median_ttft", point.ttft_ms.median, "ms");
  add("median_tpot", point.tpot_ms.median, "ms");
  add("median_itl", point.itl_ms.median, "ms");
  add("median_e2el", point.e2e_ms.median, "ms");
  return table;
}

}  // namespace

CsvTable serving_figures(const Runner& runner, const Case& run, std::string_view log,
                         const std::string& started_at) {
  const ServingJob& job = run.job;
  const std::filesystem::path output = runner.folder.tool_output(run);
  if (!exists(output) || is_empty(output)) throw RunFailed("it exited with 0, but measured nothing");
  serving::Results results = serving::import_serving(LogSource(output), known_facts(job, runner.node, log));
  if (results.points.size() != 1)
    throw RunFailed(fmt::format("it ran {} tests; give each option one value", results.points.size()));
  serving::Point& point = results.points.front();
  require_as_asked(job, point);
  CsvTable table = mad_rows(job, point);
  if (results.accelerator == "cpu") {
    if (job.accelerator.empty() && (!runner.node.gpus.empty() || gpu_driver_vendor()))
      throw RunFailed("it ran on the CPU of a machine with GPUs; use a GPU build, or add :accelerator=cpu");
    for (Row& row : table.rows) row["gpu_architecture"] = host_cpu().architecture;
  }
  // The file of `throughput` knows only how many requests were queued.
  point.concurrency = job.concurrency;
  for (const ToolFlag& flag : job.flags) {
    const std::string value = ToolFlag{flag.name, masked_argv(flag.words)}.value();
    if (job.is_vllm()) point.settings[flag.name] = value.empty() ? "true" : value;
  }
  point.model = masked(point.model);
  results.label = job.label;
  results.started_at = started_at;
  write_file(runner.folder.result(run), dump_json(serving::serving_json(results)));
  return table;
}

void write_sweep(const std::vector<Case>& cases, const std::vector<Attempt>& attempts,
                 const ResultsFolder& folder) {
  const Case& last = *attempts.back().run;
  std::optional<serving::Results> sweep;
  for (const Attempt& attempt : attempts) {
    if (attempt.run->entry_name != last.entry_name || !attempt.failure.empty()) continue;
    const serving::Results results = folder.read_serving(*attempt.run);
    if (!sweep) {
      sweep = results;
    } else if (results.accelerator == sweep->accelerator && results.label == sweep->label) {
      sweep->points.push_back(results.points.front());
      if (!contains(sweep->tool, results.tool)) sweep->tool += ", " + results.tool;
    }
  }
  if (!sweep) return;
  const size_t selected = std::ranges::count(cases, last.entry_name, &Case::entry_name);
  if (sweep->points.size() < selected) {
    sweep->warnings.push_back(
        fmt::format("it holds {} of the sweep's {} runs; the others failed, were not reached, or had another "
                    "accelerator or label",
                    sweep->points.size(), selected));
  }
  write_file(folder.sweep(last), dump_json(serving::serving_json(*sweep)), Earlier::replaced);
}

}  // namespace accelbench::suite
