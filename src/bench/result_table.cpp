#include <algorithm>

#include "bench/result.hpp"
#include "job/job_layout.hpp"
#include "util/table.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

bool has_started(const Result& result) { return !result.engine.kernel_set.empty(); }

void add_setup(Table& table, const Result& result) {
  const Job& job = result.job;
  const std::string threads =
      result.device.is_gpu || !has_started(result)
          ? ""
          : fmt::format(", {}{}", result.engine.threads, result.engine.threads == 1 ? " thread" : " threads");
  table.add({"Device", fmt::format("{} ({}{})", result.accelerator, result.device.name, threads)});
  table.add({"Model",
             fmt::format("{}, {} parameters, {}", job.model.label(), grouped(parameter_count(job.model.spec)),
                         job.model.weights_folder.empty() ? "seeded" : "pretrained")});
  if (job.lora) {
    table.add({"LoRA", fmt::format("rank {} on {}: {} trained parameters", job.lora->rank,
                                   join(job.lora->target_names()), grouped(trainable_parameter_count(job)))});
  }
  if (job.topology.ranks > 1) table.add({"Ranks", job.placement_label()});
  table.add({"Step", fmt::format("{} x {} tokens{}{}, data: {}", job.batch_size, job.seq_len,
                                 job.grad_accum > 1 ? fmt::format(" x {} accumulated", job.grad_accum) : "",
                                 job.topology.ranks > 1 ? fmt::format(" x {} ranks", job.topology.ranks) : "",
                                 job.data)});
  table.add(
      {"Execution",
       fmt::format("{}, {} kernels{}{}", name_of(job.execution.precision), name_of(job.execution.kernels),
                   has_started(result)
                       ? fmt::format(" ({}), {} attention", result.engine.kernel_set, result.engine.attention)
                       : "",
                   job.recomputed_layers() > 0 ? ", recompute " + job.recompute_name() : "")});
  if (job.execution.fault != Fault::none) table.add({"FAULT INJECTED", name_of(job.execution.fault)});
}

std::string rate_with_interval(double rate, const Throughput& rates) {
  const std::optional<Interval> interval = rates.interval_around(rate);
  if (!interval) return human_rate(rate) + "  (one timed step: no interval)";
  return fmt::format("{}  ({} interval {} to {})", human_rate(rate), percent(kConfidence, 0),
                     human_rate(interval->low), human_rate(interval->high));
}

void add_rank_times(Table& table, const std::vector<RankTime>& ranks) {
  const auto [least, most] = std::ranges::minmax(ranks, {}, &RankTime::working_s);
  table.add(
      {"A rank works for", fmt::format("{} to {} of a step, and waits for the rest",
                                       human_duration(least.working_s()), human_duration(most.working_s()))});
  const std::optional<Straggler> slowest = find_straggler(ranks);
  table.add({"Straggler", slowest ? fmt::format("rank {} on {}, {} slower than the others", slowest->rank,
                                                ranks[slowest->rank].host, percent(slowest->slower_by, 0))
                                  : "none"});
}

void add_throughput(Table& table, const Throughput& rates, const Job& job) {
  const auto ranks = static_cast<double>(job.topology.ranks);
  table.add({"Tokens/s per accelerator", rate_with_interval(rates.tokens_per_s, rates)});
  table.add({"Samples/s per accelerator", rate_with_interval(rates.samples_per_s, rates)});
  table.add({fmt::format("In all, on {}{}", job.topology.ranks,
                         job.topology.ranks == 1 ? " accelerator" : " accelerators"),
             fmt::format("{} tokens/s, {} samples/s", human_rate(rates.tokens_per_s * ranks),
                         human_rate(rates.samples_per_s * ranks))});
  if (rates.padding_share > 0) table.add({"Padding, not counted", percent(rates.padding_share, 1)});
  table.add({"Model TFLOP/s", fmt::format("{}  (causal convention: {}N + 6LdS)",
                                          significant(rates.causal_tflops, 4), job.lora ? 4 : 6)});
  table.add({"MFU", rates.peak ? fmt::format("{} of {:g} TFLOP/s dense {}", percent(*rates.mfu(), 1),
                                             rates.peak->tflops, rates.peak->format)
                               : "none: no known peak for this device and precision"});
  const auto step_time = [&](double fraction) {
    return human_duration(percentile(rates.step_seconds, fraction));
  };
  table.add(
      {"Step time", fmt::format("p50 {}, p90 {}, p99 {}", step_time(0.5), step_time(0.9), step_time(0.99))});
  const std::optional<PhaseSeconds> phases = rates.phase_shares();
  if (!phases) return;
  std::vector<std::string> shares;
  for (size_t phase = 0; phase < phases->size(); ++phase) {
    if (job.topology.ranks > 1 || static_cast<Phase>(phase) != Phase::communication)
      shares.push_back(fmt::format("{} {}", kNames<Phase>[phase], percent((*phases)[phase], 1)));
  }
  table.add({"Shares of a step", join(shares)});
  if (job.topology.ranks > 1) add_rank_times(table, rates.ranks);
}

void add_safeguards(Table& table, const RunRecord& record) {
  if (record.resumed_from_step) {
    table.add({"Resumed", fmt::format("from step {}, restored in {}", *record.resumed_from_step,
                                      human_duration(*record.restore_seconds))});
  }
  if (!record.saves.empty()) {
    const CheckpointSave& last = record.saves.back();
    table.add(
        {"Checkpoints", fmt::format("{} saved; that of step {} is {} and took {}", record.saves.size(),
                                    last.step, human_bytes(*last.bytes), human_duration(last.seconds))});
  }
  if (record.parity_checks > 0)
    table.add({"Replicas", fmt::format("disagreed in {} of {} checks", record.parity_failures.size(),
                                       record.parity_checks)});
}

void add_telemetry(Table& table, const Result& result) {
  const Telemetry& sensed = *result.telemetry;
  std::vector<std::string> parts;
  const auto add = [&](std::optional<double> value, const char* unit) {
    if (value) parts.push_back(fmt::format("{} {}", human_rate(*value), unit));
  };
  add(sensed.mean_watts, "W");
  add(result.tokens_per_joule(), "tokens/J");
  add(sensed.mean_core_mhz, "MHz");
  add(sensed.max_celsius, "C at most");
  if (sensed.power_capped_share > 0.0)
    parts.push_back(fmt::format("at its power limit {} of the time", percent(*sensed.power_capped_share, 0)));
  if (!parts.empty()) table.add({"Sensors", join(parts)});
}

void add_losses(Table& table, const Result& result) {
  const std::vector<double> losses = result.losses();
  if (!losses.empty()) {
    table.add({"Loss", fmt::format("{} to {} over {} steps", fixed(losses.front(), 4),
                                   fixed(losses.back(), 4), losses.size())});
  }
  if (!losses.empty() && result.benchmark == Benchmark::convergence) {
    const size_t window = std::min<size_t>(losses.size(), 10);
    table.add({fmt::format("Mean of the last {}", window), fixed(mean(std::span(losses).last(window)), 4)});
    table.add({"Last gradient norm", significant(result.record.steps.back().grad_norm, 4)});
  }
  if (!result.record.evaluations.empty()) {
    const Evaluation& last = result.record.evaluations.back();
    table.add({"Held-out loss", fmt::format("{} on {} samples, after {} steps", fixed(last.loss, 4),
                                            result.held_out_samples, last.steps_done)});
  }
}

}  // namespace

std::string result_table(const Result& result) {
  Table table;
  add_setup(table, result);
  table.add();
  if (result.throughput) add_throughput(table, *result.throughput, result.job);
  if (!result.throughput && result.benchmark == Benchmark::throughput) table.add({"Throughput", "none"});
  if (result.telemetry) add_telemetry(table, result);
  add_losses(table, result);
  add_safeguards(table, result.record);
  if (has_started(result)) {
    table.add({result.job.topology.ranks > 1 ? "Peak memory of a rank" : "Peak memory",
               fmt::format("{}, of which model state {}",
                           human_bytes(static_cast<double>(result.engine.peak_bytes)),
                           human_bytes(static_cast<double>(result.engine.model_state_bytes)))});
  }
  const RunRecord& record = result.record;
  table.add({"Status", name_of(record.status) + (record.reason.empty() ? "" : ": " + record.reason)});
  return table.text() + (result.profile ? "\n" + profile_table(*result.profile) : "");
}

}  // namespace accelbench
