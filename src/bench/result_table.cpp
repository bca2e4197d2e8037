#include <algorithm>

#include "bench/result.hpp"
#include "core/model_layout.hpp"
#include "core/table.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

void add_setup(Table& table, const Result& result) {
  const Job& job = result.job;
  const std::string threads =
      result.device.is_gpu
          ? ""
          : concat(", ", result.engine.threads, result.engine.threads == 1 ? " thread" : " threads");
  table.add({"Device", concat(result.accelerator, " (", result.device.name, threads, ")")});
  table.add({"Model", concat(job.model.label(), ", ", grouped(parameter_count(job.model.config)),
                             " parameters, ", job.model.weights_folder.empty() ? "seeded" : "pretrained")});
  table.add({"Step", concat(job.batch_size, " x ", job.seq_len, " tokens",
                            job.grad_accum > 1 ? concat(" x ", job.grad_accum, " accumulated") : "",
                            ", data: ", job.data)});
  table.add({"Execution",
             concat(name_of(job.execution.precision), ", ", name_of(job.execution.kernels), " kernels (",
                    result.engine.kernel_set, "), ", result.engine.attention, " attention")});
  if (job.execution.fault != Fault::none) table.add({"FAULT INJECTED", name_of(job.execution.fault)});
}

std::string rate_with_interval(double rate, std::span<const double> replicates) {
  const std::optional<Interval> interval = rate_interval(replicates);
  if (!interval) return human_rate(rate) + "  (one replicate: no interval)";
  return concat(human_rate(rate), "  (", percent(kConfidence, 0), " interval ", human_rate(interval->low),
                " to ", human_rate(interval->high), ")");
}

void add_throughput(Table& table, const Throughput& rates) {
  table.add(
      {"Tokens/s per accelerator", rate_with_interval(rates.tokens_per_s, rates.replicate_tokens_per_s)});
  table.add(
      {"Samples/s per accelerator", rate_with_interval(rates.samples_per_s, rates.replicate_samples_per_s)});
  table.add({"In all, on 1 accelerator", concat(human_rate(rates.tokens_per_s), " tokens/s, ",
                                                human_rate(rates.samples_per_s), " samples/s")});
  if (rates.padding_share > 0) table.add({"Padding, not counted", percent(rates.padding_share, 1)});
  table.add({"Model TFLOP/s", significant(rates.causal_tflops, 4) + "  (causal convention: 6N + 6LdS)"});
  table.add({"MFU", rates.peak ? concat(percent(*rates.mfu(), 1), " of ", rates.peak->tflops,
                                        " TFLOP/s dense ", rates.peak->format)
                               : "none: no known peak for this device and precision"});
  const auto step_time = [&](double fraction) {
    return human_duration(percentile(rates.step_seconds, fraction));
  };
  table.add(
      {"Step time", concat("p50 ", step_time(0.5), ", p90 ", step_time(0.9), ", p99 ", step_time(0.99))});
  if (!rates.phase_shares) return;
  std::vector<std::string> shares(rates.phase_shares->size());
  for (size_t phase = 0; phase < shares.size(); ++phase) {
    shares[phase] = concat(kNames<Phase>[phase], " ", percent((*rates.phase_shares)[phase], 1));
  }
  table.add({"Shares of a step", join(shares)});
}

void add_telemetry(Table& table, const Result& result) {
  const Telemetry& sensed = *result.telemetry;
  std::vector<std::string> parts;
  const auto add = [&](std::optional<double> value, const char* unit) {
    if (value) parts.push_back(concat(human_rate(*value), " ", unit));
  };
  add(sensed.mean_watts, "W");
  add(result.tokens_per_joule(), "tokens/J");
  add(sensed.mean_core_mhz, "MHz");
  add(sensed.max_celsius, "C at most");
  if (!parts.empty()) table.add({"Sensors", join(parts)});
}

void add_losses(Table& table, const Result& result) {
  const std::vector<double> losses = result.losses();
  if (!losses.empty()) {
    table.add({"Loss", concat(fixed(losses.front(), 4), " to ", fixed(losses.back(), 4), " over ",
                              losses.size(), " steps")});
  }
  if (!losses.empty() && result.benchmark == Benchmark::convergence) {
    const size_t window = std::min<size_t>(losses.size(), 10);
    table.add({concat("Mean of the last ", window), fixed(mean(std::span(losses).last(window)), 4)});
    table.add({"Last gradient norm", significant(result.record.steps.back().grad_norm, 4)});
  }
  if (!result.record.evaluations.empty()) {
    const Evaluation& last = result.record.evaluations.back();
    table.add({"Held-out loss", concat(fixed(last.loss, 4), " on ", result.held_out_samples,
                                       " samples, after ", last.steps_done, " steps")});
  }
}

}  // namespace

std::string result_table(const Result& result) {
  Table table;
  add_setup(table, result);
  table.add();
  if (result.throughput) add_throughput(table, *result.throughput);
  if (!result.throughput && result.benchmark == Benchmark::throughput) table.add({"Throughput", "none"});
  if (result.telemetry) add_telemetry(table, result);
  add_losses(table, result);
  table.add({"Peak memory", human_bytes(static_cast<double>(result.engine.peak_bytes))});
  const RunRecord& record = result.record;
  table.add({"Status", name_of(record.status) + (record.reason.empty() ? "" : ": " + record.reason)});
  return table.text();
}

}  // namespace accelbench
