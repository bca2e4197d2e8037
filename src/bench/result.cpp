#include "bench/result.hpp"

#include <numeric>

#include "util/embedded.hpp"
#include "util/host.hpp"

namespace accelbench {
namespace {

Json execution_json(const TrainingRun& run) {
  const Job& job = run.job;
  const bool is_native = job.execution.engine == Engine::native;
  Json execution{
      {"engine", name_of(job.execution.engine)},
      {"precision", name_of(job.execution.precision)},
      {"kernels", is_native             ? name_of(job.execution.kernels)
                  : job.execution.liger ? "liger"
                                        : "pytorch"},
      {"kernel_set", run.engine.kernel_set},
      {"attention", run.engine.attention},
      {"kv_heads", run.engine.kv_heads},
      {"ragged_attention", text_or_null(run.engine.ragged_attention)},
      {"skips_padding", run.engine.skips_padding},
      {"graph", job.execution.graph},
      {"tune", job.execution.tune},
      {"deterministic", job.execution.deterministic},
      {"library_settings", run.engine.library_settings},
      {"injected_fault", job.execution.fault == Fault::none ? Json() : Json(job.execution.fault_name())},
      {"batch_size", job.batch_size},
      {"grad_accum", job.grad_accum},
      {"ranks", job.topology.ranks},
      {"parallel", job.parallel_name()},
      {"shard_size", job.topology.shard_size},
      {"reduce_in", job.execution.scattered_bytes() == 4 ? "fp32" : "bf16"},
      {"recompute", job.recompute_name()},
      {"selective_recompute", is_native ? job.model.spec.depth() - job.layers_keeping_inputs() : 0},
      {"threads", run.engine.threads},
      {"resumed_from_step", or_null(run.record.resumed_from_step)},
  };
  if (!run.engine.expert_gemms.empty()) execution["expert_gemms"] = run.engine.expert_gemms;
  if (!is_native) execution.update({{"compile", job.execution.compile}, {"dropout", run.engine.has_dropout}});
  return execution;
}

void add_losses(const TrainingRun& run, recorded::Result& result) {
  result.losses = run.record.each_step(&StepRecord::loss);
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

Json environment_json(const DeviceInfo& device, const std::string& libtorch_version, const Json& python) {
  const BuildInfo build = build_info();
  Json environment{
      {"device", device.name},
      {"architecture", device.architecture},
      {"compute_units", device.compute_units},
      {"device_memory_bytes", device.total_memory_bytes},
      {"driver", text_or_null(device.driver_version)},
      {"runtime", text_or_null(device.runtime_version)},
      {"libtorch", libtorch_version},
      {"accelbench", build.version},
      {"commit", build.commit},
      {"backend", build.backend},
      {"host", host_name()},
      {"cpu", host_cpu().name},
      {"os", operating_system()},
      {"variables", tuning_variables()},
  };
  if (python.is_null()) return environment;
  environment["libtorch"] = python.at("torch");
  environment["python"] = python;
  return environment;
}

std::optional<double> TrainingRun::tokens_per_joule() const {
  if (!throughput || !telemetry || !telemetry->mean_watts) return std::nullopt;
  const std::vector<double>& seconds = record.replicate_seconds;
  const double tokens =
      std::inner_product(seconds.begin(), seconds.end(), throughput->replicates.tokens_per_s.begin(), 0.0);
  return tokens / std::accumulate(seconds.begin(), seconds.end(), 0.0) / *telemetry->mean_watts;
}

recorded::Result result_of(const TrainingRun& run) {
  const RunRecord& record = run.record;
  recorded::Result result{
      .kind = run.benchmark,
      .status = record.status,
      .status_reason = record.reason,
      .accelerator = run.accelerator,
      .label = run.label,
      .started_at = run.started_at,
      .command = run.command,
      .workload = {workload_json(run.job, run.digests)},
      .execution = {execution_json(run)},
      .environment = {environment_json(run.device, run.libtorch_version, run.engine.versions)},
      .devices = run.devices,
      .warnings = run.warnings.all(),
      .audit = record.audit,
      .first_nan = run.engine.first_nan,
      .unseen = run.engine.unseen,
      .memory = {static_cast<double>(run.engine.peak_bytes),
                 static_cast<double>(run.engine.model_state_bytes)},
      .throughput = run.throughput,
      .burn_in = run.burn_in,
      .telemetry = run.telemetry,
      .profile = run.profile,
      .expert_load = record.expert_load,
      .fingerprint = record.fingerprint,
      .isolated_fingerprint = record.isolated_fingerprint};
  if (result.failed_audit() && result.throughput) {
    result.audit->step_times_s = result.throughput->step_times_s;
    result.throughput.reset();
  } else if (run.telemetry) {
    result.telemetry->tokens_per_joule = run.tokens_per_joule();
  }
  if (run.has_checkpoints) result.checkpoints = {record.saves, record.restore_seconds};
  if (record.plan.parity_every > 0) result.parity = {record.parity_checks, record.parity_failures};
  add_losses(run, result);
  return result;
}

}  // namespace accelbench
