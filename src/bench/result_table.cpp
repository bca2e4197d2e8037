#include <algorithm>

#include "bench/result.hpp"
#include "job/job_layout.hpp"
#include "util/table.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

using recorded::Result;

bool has_started(const Result& result) { return result.execution.count("threads") > 0; }

void add_device(Table& table, const Result& result) {
  const int64_t threads = result.execution.count("threads").value_or(0);
  const bool shows_threads = result.accelerator == "cpu" && has_started(result);
  if (!result.label.empty()) table.add({"Label", result.label});
  table.add(
      {"Device",
       fmt::format("{} ({}{})", result.accelerator, result.environment.text("device"),
                   shows_threads ? fmt::format(", {} thread{}", threads, threads == 1 ? "" : "s") : "")});
}

Table setup_of(const Result& result, const Job& job) {
  const recorded::Settings& execution = result.execution;
  Table table;
  table.add({"Model", fmt::format("{}, {} parameters, {}", job.model.label(), grouped(job.model.parameters()),
                                  job.model.weights_folder.empty() ? "seeded" : "pretrained")});
  if (job.lora) {
    table.add({"LoRA", fmt::format("rank {} on {}{}", job.lora->rank, join(job.lora->target_names()),
                                   job.model.foreign ? ""
                                                     : ": " + grouped(trainable_parameter_count(job)) +
                                                           " trained parameters")});
  }
  if (job.topology.ranks > 1) table.add({"Ranks", job.placement_label()});
  table.add({"Step", fmt::format("{} x {} tokens{}{}, data: {}", job.batch_size, job.seq_len,
                                 job.grad_accum > 1 ? fmt::format(" x {} accumulated", job.grad_accum) : "",
                                 job.topology.ranks > 1 ? fmt::format(" x {} ranks", job.topology.ranks) : "",
                                 job.data)});
  std::string kernels = fmt::format("{}, {} kernels", result.precision(), execution.text("kernels"));
  if (has_started(result) && !result.is_of_python()) kernels += " (" + execution.text("kernel_set") + ")";
  if (has_started(result)) kernels += ", " + execution.text("attention") + " attention";
  if (result.is_of_python())
    kernels = "Transformers, " + kernels + (job.execution.compile ? ", compiled" : "");
  if (job.recomputed_layers() > 0) kernels += ", recompute " + job.recompute_name();
  table.add({"Execution", kernels});
  if (!result.injected_fault().empty()) table.add({"FAULT INJECTED", result.injected_fault()});
  return table;
}

std::string rate_with_interval(double rate, const std::optional<Interval>& interval) {
  if (!interval) return human_rate(rate) + "  (one timed step: no interval)";
  return fmt::format("{}  ({} interval {} to {})", human_rate(rate), percent(kConfidence, 0),
                     human_rate(interval->low), human_rate(interval->high));
}

void add_rank_times(Table& table, const Throughput& rates) {
  const auto [least, most] = std::ranges::minmax(rates.ranks, {}, &recorded::RankTime::working_time_s);
  table.add({"A rank works for",
             fmt::format("{} to {} of a step, and waits for the rest", human_duration(*least.working_time_s),
                         human_duration(*most.working_time_s))});
  const std::optional<Straggler>& slowest = rates.straggler;
  table.add({"Straggler", slowest ? fmt::format("rank {} on {}, {} slower than the others", slowest->rank,
                                                slowest->host, percent(*slowest->slower_by, 0))
                                  : "none"});
}

void add_throughput(Table& table, const Result& result) {
  const Throughput& rates = *result.throughput;
  const int64_t ranks = result.ranks();
  table.add({"Tokens/s per accelerator", rate_with_interval(rates.tokens_per_s, rates.intervals.tokens)});
  table.add({"Samples/s per accelerator", rate_with_interval(rates.samples_per_s, rates.intervals.samples)});
  table.add({fmt::format("In all, on {}{}", ranks, ranks == 1 ? " accelerator" : " accelerators"),
             fmt::format("{} tokens/s, {} samples/s", human_rate(*rates.total_tokens_per_s),
                         human_rate(*rates.total_samples_per_s))});
  if (rates.padding_share > 0.0) {
    table.add({result.execution.is_on("skips_padding") ? "Padding, not computed" : "Padding, not counted",
               percent(*rates.padding_share, 1)});
  }
  if (rates.tflops) {
    table.add(
        {"Model TFLOP/s", fmt::format("{}  (causal convention: {}N + 6LdS)", significant(*rates.tflops, 4),
                                      result.workload.at("lora").is_null() ? 6 : 4)});
  }
  table.add({"MFU", rates.peak     ? fmt::format("{} of {:g} TFLOP/s dense {}", percent(*rates.mfu, 1),
                                                 rates.peak->tflops, rates.peak->format)
                    : rates.tflops ? "none: no known peak for this device and precision"
                                   : "none: this model's FLOPs are not known"});
  const recorded::StepTimes& times = rates.step_time_s;
  table.add({"Step time", fmt::format("p50 {}, p90 {}, p99 {}", human_duration(*times.p50),
                                      human_duration(*times.p90), human_duration(*times.p99))});
  if (rates.ranks.empty()) return;
  std::vector<std::string> shares;
  for (const auto& [phase, share] : rates.phase_shares) {
    if (ranks > 1 || phase != name_of(Phase::communication))
      shares.push_back(fmt::format("{} {}", phase, percent(share, 1)));
  }
  table.add({"Shares of a step", join(shares)});
  if (ranks > 1) add_rank_times(table, rates);
}

void add_burn_in(Table& table, const recorded::BurnIn& burn_in) {
  const auto change = [](double drift) { return (drift < 0 ? "" : "+") + percent(drift, 1); };
  std::string text = human_duration(burn_in.duration_s);
  if (burn_in.speed_drift)
    text += fmt::format("; the speed drifted by {} from the first quarter to the last",
                        change(*burn_in.speed_drift));
  if (const std::optional<Interval>& range = burn_in.drift_interval)
    text += fmt::format(" ({} to {})", change(range->low), change(range->high));
  table.add({"Burn-in", text});
}

void add_audit(Table& table, const recorded::Audit& audit) {
  if (!audit.first_failure) return table.add({"Audit", "pass: " + audit.text()});
  table.add({"Audit", "FAIL at " + audit.first_failure->text()});
  if (!audit.first_failure->reproducer.empty()) table.add({"Reproducer", audit.first_failure->reproducer});
}

void add_checkpoints(Table& table, const Result& result) {
  const auto& [saves, restore_seconds] = *result.checkpoints;
  if (const std::optional<int64_t> step = result.execution.count("resumed_from_step"))
    table.add(
        {"Resumed", fmt::format("from step {}, restored in {}", *step, human_duration(*restore_seconds))});
  if (saves.empty()) return;
  table.add({"Checkpoints",
             fmt::format("{} saved; that of step {} is {} and took {}", saves.size(), saves.back().step,
                         human_bytes(*saves.back().bytes), human_duration(saves.back().seconds))});
}

void add_telemetry(Table& table, const Telemetry& sensed) {
  std::vector<std::string> parts;
  const auto add = [&](std::optional<double> value, const char* unit) {
    if (value) parts.push_back(fmt::format("{} {}", human_rate(*value), unit));
  };
  add(sensed.mean_watts, "W");
  add(sensed.tokens_per_joule, "tokens/J");
  add(sensed.mean_core_mhz, "MHz");
  add(sensed.max_celsius, "C at most");
  if (sensed.power_capped_share > 0.0)
    parts.push_back(fmt::format("at its power limit {} of the time", percent(*sensed.power_capped_share, 0)));
  if (!parts.empty()) table.add({"Sensors", join(parts)});
}

void add_experts(Table& table, const Result& result) {
  const recorded::ExpertLoad& worst =
      *std::ranges::max_element(result.expert_load, {}, &recorded::ExpertLoad::busiest);
  int64_t idle = 0;
  for (const recorded::ExpertLoad& layer : result.expert_load) idle += layer.idle_experts;
  table.add(
      {"Experts",
       fmt::format("{}, {} routing. The busiest got {} times an even share, in layer {}; {} got no token",
                   result.execution.text("expert_gemms") == "loop" ? "GEMMs in a loop" : "grouped GEMMs",
                   result.workload.at("routing").is_null() ? "learned" : "balanced", fixed(worst.busiest, 2),
                   worst.layer, idle)});
}

void add_losses(Table& table, const Result& result) {
  const std::span<const double> losses = result.losses;
  if (!losses.empty())
    table.add({"Loss",
               fmt::format("{:.4f} to {:.4f} over {} steps", losses.front(), losses.back(), losses.size())});
  if (!losses.empty() && result.kind == Benchmark::convergence) {
    const size_t window = std::min<size_t>(losses.size(), 10);
    table.add({fmt::format("Mean of the last {}", window), fixed(mean(losses.last(window)), 4)});
    if (!result.grad_norms.empty())
      table.add({"Last gradient norm", significant(result.grad_norms.back(), 4)});
  }
  if (const auto& held_out = result.held_out) {
    table.add({"Held-out loss", fmt::format("{:.4f} on {} samples, after {} steps", held_out->losses.back(),
                                            *held_out->samples, held_out->steps.back())});
  }
}

}  // namespace

std::string result_table(const recorded::Result& result, const Job& job) {
  return result_table(result, setup_of(result, job));
}

std::string result_table(const recorded::Result& result, const Table& setup) {
  Table table;
  add_device(table, result);
  table.append(setup);
  table.add();
  if (result.throughput) add_throughput(table, result);
  if (!result.throughput && result.kind == Benchmark::throughput) table.add({"Throughput", "none"});
  if (result.burn_in) add_burn_in(table, *result.burn_in);
  if (result.telemetry) add_telemetry(table, *result.telemetry);
  if (!result.expert_load.empty()) add_experts(table, result);
  add_losses(table, result);
  if (result.audit) add_audit(table, *result.audit);
  for (const std::string& part : result.unseen) table.add({"Not seen", part});
  if (result.checkpoints) add_checkpoints(table, result);
  if (const auto& parity = result.parity; parity && parity->checks > 0)
    table.add(
        {"Replicas", fmt::format("disagreed in {} of {} checks", parity->failures.size(), parity->checks)});
  if (has_started(result)) {
    const std::optional<double>& state = result.memory.model_state_bytes;
    table.add({result.ranks() > 1 ? "Peak memory of a rank" : "Peak memory",
               human_bytes(*result.memory.peak_bytes) +
                   (state ? ", of which model state " + human_bytes(*state) : "")});
  }
  table.add(
      {"Status", name_of(result.status) + (result.status_reason.empty() ? "" : ": " + result.status_reason)});
  return table.text() + (result.profile ? "\n" + profile_table(*result.profile) : "");
}

}  // namespace accelbench
