// The keys of a result file, in their order. Reading and writing both follow these lists.
#pragma once

#include <algorithm>

#include "result/field_io.hpp"

namespace accelbench::recorded {

void keys(const auto& io, Interval& interval) {
  io.required("low", interval.low, Range::any);
  io.required("high", interval.high, Range::any);
  io.check(interval.high >= interval.low, "high", "it cannot be less than low");
}

void keys(const auto& io, Intervals& intervals) {
  io("confidence", intervals.confidence);
  io(rate_key(Counted::samples), intervals.samples);
  io(rate_key(Counted::tokens), intervals.tokens);
}

void keys(const auto& io, Replicates& replicates) {
  io(rate_key(Counted::samples), replicates.samples_per_s, Range::positive);
  io(rate_key(Counted::tokens), replicates.tokens_per_s, Range::positive);
}

void keys(const auto& io, Peak& peak) {
  io("format", peak.format);
  io("tflops", peak.tflops);
}

void keys(const auto& io, RankTime& time) {
  io.required("rank", time.rank);
  io("host", time.host);
  io("step_time_s", time.step_time_s);
  io("working_time_s", time.working_time_s);
  io("communication_share", time.communication_share);
}

void keys(const auto& io, Straggler& straggler) {
  io.required("rank", straggler.rank);
  io("host", straggler.host);
  io("slower_by", straggler.slower_by);
}

void keys(const auto& io, StepTimes& times) {
  io("min", times.min);
  io("p50", times.p50);
  io("p90", times.p90);
  io("p99", times.p99);
  io("max", times.max);
}

/// The part that the projection of a plan also has.
void rate_keys(const auto& io, Throughput& rates) {
  io.required(rate_key(Counted::samples), rates.samples_per_s, Range::positive);
  io(rate_key(Counted::tokens), rates.tokens_per_s, Range::positive);
  io("samples_per_sec", rates.total_samples_per_s);
  io("tokens_per_sec", rates.total_tokens_per_s);
  io("interval", rates.intervals);
}

void keys(const auto& io, Throughput& rates) {
  rate_keys(io, rates);
  io("model_tflops_per_accelerator", rates.tflops);
  io("flops_convention", rates.flops_convention);
  io("model_tflops_per_accelerator_full", rates.full_tflops);
  io("mfu", rates.mfu);
  io("peak", rates.peak);
  io("padding_share", rates.padding_share);
  io.check(rates.padding_share < 1.0, "padding_share", "it must be below 1");
  io("cpu_wait_share", rates.cpu_wait_share);
  io("phase_shares", rates.phase_shares);
  io("ranks", rates.ranks);
  io("straggler", rates.straggler);
  io("warmup_steps", rates.warmup_steps);
  io("steps_per_replicate", rates.steps_per_replicate);
  io("replicates", rates.replicates);
  io("step_time_s", rates.step_time_s);
  io("step_times_s", rates.step_times_s);
  io("step_tokens", rates.step_tokens, Range::positive);
}

void keys(const auto& io, Memory& memory) {
  io("peak_bytes", memory.peak_bytes, Range::bytes);
  io("model_state_bytes", memory.model_state_bytes, Range::bytes);
}

void keys(const auto& io, Telemetry& sensed) {
  io("source", sensed.source);
  io("readings", sensed.readings);
  io("energy_joules", sensed.joules);
  io("tokens_per_joule", sensed.tokens_per_joule);
  io("mean_watts", sensed.mean_watts);
  io("max_watts", sensed.max_watts);
  io("limit_watts", sensed.limit_watts);
  io("max_celsius", sensed.max_celsius, Range::any);
  io("mean_core_mhz", sensed.mean_core_mhz);
  io("min_core_mhz", sensed.min_core_mhz);
  io("mean_memory_mhz", sensed.mean_memory_mhz);
  io("power_capped_share", sensed.power_capped_share);
  io("throttled_share", sensed.throttled_share);
  io("throttled_by", sensed.throttled_by);
}

void keys(const auto& io, ProfiledOperation& operation) {
  io.required("name", operation.name);
  io("calls", operation.calls);
  io.required("seconds", operation.seconds, Range::any);  // "all else" is a remainder
  io("floor_seconds", operation.floor_seconds);
  io("flops", operation.flops);
  io("bytes", operation.bytes);
}

void keys(const auto& io, Profile& profile) {
  io("steps", profile.steps);
  io("step_time_s", profile.step_time_s);
  io("matrix_tflops", profile.matrix_tflops);
  io("memory_gb_per_s", profile.memory_gb_per_s);
  io("operations", profile.operations);
}

void keys(const auto& io, CheckpointSave& save) {
  io("step", save.step);
  io.required("seconds", save.seconds, Range::positive);
  io("bytes", save.bytes);
}

void keys(const auto& io, Checkpoints& checkpoints) {
  io("saves", checkpoints.saves);
  io("restore_seconds", checkpoints.restore_seconds, Range::positive);
}

void keys(const auto& io, ParityFailure& failure) {
  io("step", failure.step);
  io("ranks", failure.ranks);
  io("restored_step", failure.restored_step);
}

void keys(const auto& io, Parity& parity) {
  io("checks", parity.checks);
  io("failures", parity.failures);
}

void keys(const auto& io, KernelScore& score) {
  io.required("name", score.name);
  io("checks", score.checks);
  io("worst_score", score.worst_score);
}

void keys(const auto& io, AuditFailure& failure) {
  io("layer", failure.layer);
  io.required("operation", failure.operation);
  io("module", failure.module);
  io("direction", failure.direction);
  io("kernel", failure.kernel);
  io("tensor", failure.tensor);
  io("index", failure.index);
  io("score", failure.score);
  io("step", failure.step);
  io("rank", failure.rank);
  io("reproducer", failure.reproducer);
}

void keys(const auto& io, Audit& audit) {
  io.required("verdict", audit.verdict);
  io("first_failure", audit.first_failure);
  io.check(audit.has_failed() || !audit.first_failure, "verdict", "it must be fail beside a first_failure");
  io("steps", audit.steps);
  io("seconds", audit.seconds);
  io("float64_seconds", audit.float64_seconds);
  io("kernels", audit.kernels);
  io("step_times_s", audit.step_times_s);
}

void keys(const auto& io, FirstNan& nan) {
  io.required("step", nan.step);
  io.required("module", nan.module);
  io("direction", nan.direction);
  io("rank", nan.rank);
}

void keys(const auto& io, BurnIn& burn_in) {
  io("duration_s", burn_in.duration_s);
  io("speed_drift", burn_in.speed_drift, Range::any);
  io("speed_drift_interval", burn_in.drift_interval);
}

void keys(const auto& io, DeviceIdentity& device) {
  io("rank", device.rank);
  io("host", device.host);
  io("uuid", device.uuid);
  io("pci_address", device.pci_address);
  io("vbios", device.vbios);
}

void keys(const auto& io, ExpertLoad& load) {
  io("layer", load.layer);
  io("busiest", load.busiest);
  io("quietest", load.quietest);
  io("idle_experts", load.idle_experts);
}

void keys(const auto& io, HeldOut& held_out) {
  io("samples", held_out.samples);
  io("digest", held_out.digest);
  io("steps", held_out.steps);
  io("losses", held_out.losses, Range::loss);
  io.check(held_out.losses.size() == held_out.steps.size(), "losses", "it must be as long as steps");
  io.check(std::ranges::adjacent_find(held_out.steps, std::greater_equal()) == held_out.steps.end(), "steps",
           "they must ascend");
}

/// The part that the convergence script's file also has.
void loss_keys(const auto& io, Result& result) {
  io("final_loss", result.final_loss, Range::loss);
  io("mean_loss", result.mean_loss, Range::loss);
  // The script writes neither, so in its file these keys are a team's own and may hold anything.
  if (result.origin == Origin::accelbench) {
    io("eval_loss", result.eval_loss, Range::loss);
    io("eval", result.held_out);
  }
  io("loss_trajectory", result.losses, Range::loss);
  io("grad_norm_trajectory", result.grad_norms, Range::loss);
}

void keys(const auto& io, Result& result) {
  io("kind", result.kind);
  io("status", result.status);
  io("status_reason", result.status_reason);
  io("accelerator", result.accelerator);
  io("label", result.label);
  io("started_at", result.started_at);
  io.check(result.started_at.empty() || result.started_s(), "started_at",
           "it must be a time such as 2026-01-31T09:30:00Z");
  io("command", result.command);
  io.required("workload", result.workload);
  io("execution", result.execution);
  io("environment", result.environment);
  io("devices", result.devices);
  io("warnings", result.warnings);
  io("audit", result.audit);
  io("first_nan", result.first_nan);
  io("unseen", result.unseen);
  io("memory", result.memory);
  io("throughput", result.throughput);
  io("burn_in", result.burn_in);
  io("telemetry", result.telemetry);
  io("profile", result.profile);
  io("checkpoints", result.checkpoints);
  io("parity", result.parity);
  io("expert_load", result.expert_load);
  loss_keys(io, result);
  io.fingerprint("fingerprint", result.fingerprint, kProjections);
  io.fingerprint("isolated_fingerprint", result.isolated_fingerprint, kIsolatedProjections);
}

}  // namespace accelbench::recorded
