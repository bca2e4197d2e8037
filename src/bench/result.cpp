#include "bench/result.hpp"

#include <cmath>
#include <numeric>

#include "util/embedded.hpp"
#include "util/host.hpp"

namespace accelbench {
namespace {

Json execution_json(const Result& result) {
  const Job& job = result.job;
  return {
      {"precision", name_of(job.execution.precision)},
      {"kernels", name_of(job.execution.kernels)},
      {"kernel_set", result.engine.kernel_set},
      {"attention", result.engine.attention},
      {"kv_heads", result.engine.kv_heads},
      {"graph", job.execution.graph},
      {"tune", job.execution.tune},
      {"deterministic", job.execution.deterministic},
      {"library_settings", result.engine.library_settings},
      {"injected_fault", job.execution.fault == Fault::none ? Json() : Json(name_of(job.execution.fault))},
      {"batch_size", job.batch_size},
      {"grad_accum", job.grad_accum},
      {"ranks", job.topology.ranks},
      {"parallel", job.parallel_name()},
      {"shard_size", job.topology.shard_size},
      {"reduce_in", job.execution.scattered_bytes() == 4 ? "fp32" : "bf16"},
      {"recompute", job.recompute_name()},
      {"selective_recompute", job.model.spec.depth() - job.layers_keeping_inputs()},
      {"threads", result.engine.threads},
      {"resumed_from_step", or_null(result.record.resumed_from_step)},
  };
}

Json environment_json(const Result& result) {
  const BuildInfo build = build_info();
  return {
      {"device", result.device.name},
      {"architecture", result.device.architecture},
      {"compute_units", result.device.compute_units},
      {"device_memory_bytes", result.device.total_memory_bytes},
      {"driver", text_or_null(result.device.driver_version)},
      {"runtime", text_or_null(result.device.runtime_version)},
      {"libtorch", result.libtorch_version},
      {"accelbench", build.version},
      {"commit", build.commit},
      {"backend", build.backend},
      {"host", host_name()},
      {"cpu", host_cpu().name},
      {"os", operating_system()},
      {"variables", tuning_variables()},
  };
}

recorded::Throughput recorded_rates(const Throughput& rates, const RunPlan& plan, double ranks) {
  const auto step_time = [&](double fraction) { return percentile(rates.step_seconds, fraction); };
  recorded::Throughput section{
      .samples_per_s = rates.samples_per_s,
      .tokens_per_s = rates.tokens_per_s,
      .total_samples_per_s = rates.samples_per_s * ranks,
      .total_tokens_per_s = rates.tokens_per_s * ranks,
      .intervals = {kConfidence, rates.interval_around(rates.samples_per_s),
                    rates.interval_around(rates.tokens_per_s)},
      .tflops = rates.causal_tflops,
      .flops_convention = "causal",
      .full_tflops = rates.full_tflops,
      .mfu = rates.mfu(),
      .padding_share = rates.padding_share,
      .cpu_wait_share = rates.cpu_wait_share,
      .warmup_steps = plan.warmup_steps(),
      .steps_per_replicate = plan.steps_per_replicate,
      .replicates = {rates.replicate_samples_per_s, rates.replicate_tokens_per_s},
      .step_time_s = {step_time(0), step_time(0.5), step_time(0.9), step_time(0.99), step_time(1)},
      .step_times_s = rates.step_seconds};
  if (rates.peak) section.peak = {rates.peak->format, rates.peak->tflops};
  const std::optional<PhaseSeconds> shares = rates.phase_shares();
  for (size_t phase = 0; shares && phase < shares->size(); ++phase)
    section.phase_shares[kNames<Phase>[phase]] = (*shares)[phase];
  for (const RankTime& time : rates.ranks)
    section.ranks.push_back({std::ssize(section.ranks), time.host, time.step_s(), time.working_s(),
                             time.waiting_s() / time.step_s()});
  if (const std::optional<Straggler> found = find_straggler(rates.ranks))
    section.straggler = {found->rank, rates.ranks[found->rank].host, found->slower_by};
  return section;
}

recorded::Profile recorded_profile(const Profile& profile) {
  recorded::Profile section{profile.steps, profile.step_seconds(), profile.ceilings.flops_per_s / 1e12,
                            profile.ceilings.bytes_per_s / 1e9};
  for (const OperationTime& time : profile.operations)
    section.operations.push_back({time.name, std::llround(time.calls), time.seconds,
                                  profile.floor_seconds(time), time.flops, time.bytes});
  return section;
}

void add_losses(const Result& run, recorded::Result& result) {
  result.losses = run.losses();
  result.grad_norms = run.record.each_step(&StepRecord::grad_norm);
  if (!result.losses.empty()) {
    result.final_loss = result.losses.back();
    result.mean_loss = mean(result.losses);
  }
  for (const auto& [steps_done, loss] : run.record.evaluations) {
    if (!result.held_out) result.held_out = {run.held_out_samples, run.held_out_digest};
    result.held_out->steps.push_back(steps_done);
    result.held_out->losses.push_back(loss);
    if (steps_done == std::ssize(result.losses)) result.eval_loss = loss;
  }
}

}  // namespace

std::optional<double> Result::tokens_per_joule() const {
  if (!throughput || !telemetry || !telemetry->mean_watts) return std::nullopt;
  const double seconds =
      std::accumulate(record.replicate_seconds.begin(), record.replicate_seconds.end(), 0.0);
  return throughput->timed_tokens / seconds / *telemetry->mean_watts;
}

recorded::Result result_of(const Result& run) {
  const RunRecord& record = run.record;
  recorded::Result result{.kind = run.benchmark,
                          .status = record.status,
                          .status_reason = record.reason,
                          .accelerator = run.accelerator,
                          .started_at = run.started_at,
                          .workload = {workload_json(run.job, run.digests)},
                          .execution = {execution_json(run)},
                          .environment = {environment_json(run)},
                          .warnings = run.warnings.all(),
                          .memory = {static_cast<double>(run.engine.peak_bytes),
                                     static_cast<double>(run.engine.model_state_bytes)},
                          .telemetry = run.telemetry};
  if (run.throughput)
    result.throughput =
        recorded_rates(*run.throughput, record.plan, static_cast<double>(run.job.topology.ranks));
  if (run.telemetry) result.telemetry->tokens_per_joule = run.tokens_per_joule();
  if (run.profile) result.profile = recorded_profile(*run.profile);
  if (run.has_checkpoints) result.checkpoints = {record.saves, record.restore_seconds};
  if (record.plan.parity_every > 0) result.parity = {record.parity_checks, record.parity_failures};
  add_losses(run, result);
  recorded::add_sketches(result.fingerprint, record.fingerprint);
  return result;
}

}  // namespace accelbench
