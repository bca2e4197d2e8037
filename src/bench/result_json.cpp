#include <algorithm>
#include <numeric>

#include "bench/result.hpp"
#include "result/fingerprint_json.hpp"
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

Json rank_times_json(const std::vector<RankTime>& ranks) {
  Json json = Json::array();
  for (const RankTime& time : ranks) {
    json.push_back({{"rank", json.size()},
                    {"host", time.host},
                    {"step_time_s", time.step_s()},
                    {"working_time_s", time.working_s()},
                    {"communication_share", time.waiting_s() / time.step_s()}});
  }
  return json;
}

Json straggler_json(const std::vector<RankTime>& ranks) {
  const std::optional<Straggler> found = find_straggler(ranks);
  return found
             ? Json{{"rank", found->rank}, {"host", ranks[found->rank].host}, {"slower_by", found->slower_by}}
             : Json();
}

Json throughput_json(const Throughput& rates, const RunPlan& plan, double ranks) {
  Json shares;
  const std::optional<PhaseSeconds> phases = rates.phase_shares();
  for (size_t phase = 0; phases && phase < phases->size(); ++phase)
    shares[kNames<Phase>[phase]] = (*phases)[phase];
  const auto step_time = [&](double fraction) { return percentile(rates.step_seconds, fraction); };
  return {
      {"samples_per_sec_per_accelerator", rates.samples_per_s},
      {"tokens_per_sec_per_accelerator", rates.tokens_per_s},
      {"samples_per_sec", rates.samples_per_s * ranks},
      {"tokens_per_sec", rates.tokens_per_s * ranks},
      {"interval",
       {{"confidence", kConfidence},
        {"samples_per_sec_per_accelerator", interval_json(rates.interval_around(rates.samples_per_s))},
        {"tokens_per_sec_per_accelerator", interval_json(rates.interval_around(rates.tokens_per_s))}}},
      {"model_tflops_per_accelerator", rates.causal_tflops},
      {"flops_convention", "causal"},
      {"model_tflops_per_accelerator_full", rates.full_tflops},
      {"mfu", or_null(rates.mfu())},
      {"peak", rates.peak ? Json{{"format", rates.peak->format}, {"tflops", rates.peak->tflops}} : Json()},
      {"padding_share", rates.padding_share},
      {"cpu_wait_share", or_null(rates.cpu_wait_share)},
      {"phase_shares", shares},
      {"ranks", rank_times_json(rates.ranks)},
      {"straggler", straggler_json(rates.ranks)},
      {"warmup_steps", plan.warmup_steps()},
      {"steps_per_replicate", plan.steps_per_replicate},
      {"replicates",
       {{"samples_per_sec_per_accelerator", rates.replicate_samples_per_s},
        {"tokens_per_sec_per_accelerator", rates.replicate_tokens_per_s}}},
      {"step_time_s",
       {{"min", step_time(0)},
        {"p50", step_time(0.5)},
        {"p90", step_time(0.9)},
        {"p99", step_time(0.99)},
        {"max", step_time(1)}}},
      {"step_times_s", rates.step_seconds},
  };
}

Json telemetry_json(const Result& result) {
  if (!result.telemetry) return {};
  const Telemetry& sensed = *result.telemetry;
  return {
      {"source", sensed.source},
      {"readings", sensed.readings},
      {"energy_joules", or_null(sensed.joules)},
      {"tokens_per_joule", or_null(result.tokens_per_joule())},
      {"mean_watts", or_null(sensed.mean_watts)},
      {"max_watts", or_null(sensed.max_watts)},
      {"limit_watts", or_null(sensed.limit_watts)},
      {"max_celsius", or_null(sensed.max_celsius)},
      {"mean_core_mhz", or_null(sensed.mean_core_mhz)},
      {"min_core_mhz", or_null(sensed.min_core_mhz)},
      {"mean_memory_mhz", or_null(sensed.mean_memory_mhz)},
      {"power_capped_share", sensed.power_capped_share},
      {"throttled_share", sensed.throttled_share},
      {"throttled_by", sensed.throttled_by},
  };
}

Json held_out_json(const Result& result) {
  if (result.record.evaluations.empty()) return {};
  Json json{{"samples", result.held_out_samples}, {"digest", text_or_null(result.held_out_digest)}};
  for (const Evaluation& evaluation : result.record.evaluations) {
    json["steps"].push_back(evaluation.steps_done);
    json["losses"].push_back(evaluation.loss);
  }
  return json;
}

Json checkpoints_json(const RunRecord& record) {
  Json saves = Json::array();
  for (const CheckpointSave& save : record.saves)
    saves.push_back({{"step", save.step}, {"seconds", save.seconds}, {"bytes", save.bytes}});
  return {{"saves", saves}, {"restore_seconds", or_null(record.restore_seconds)}};
}

Json parity_json(const RunRecord& record) {
  Json failures = Json::array();
  for (const ParityFailure& failure : record.parity_failures) {
    failures.push_back({{"step", failure.step},
                        {"ranks", failure.ranks},
                        {"restored_step", or_null(failure.restored_step)}});
  }
  return {{"checks", record.parity_checks}, {"failures", failures}};
}

}  // namespace

std::optional<double> Result::tokens_per_joule() const {
  if (!throughput || !telemetry || !telemetry->mean_watts) return std::nullopt;
  const double seconds =
      std::accumulate(record.replicate_seconds.begin(), record.replicate_seconds.end(), 0.0);
  return throughput->timed_tokens / seconds / *telemetry->mean_watts;
}

Json result_json(const Result& result) {
  const RunRecord& record = result.record;
  const std::vector<double> losses = result.losses();
  const bool ends_in_evaluation =
      !record.evaluations.empty() && record.evaluations.back().steps_done == std::ssize(losses);
  return {
      {"schema", kResultSchema},
      {"kind", name_of(result.benchmark)},
      {"status", name_of(record.status)},
      {"status_reason", text_or_null(record.reason)},
      {"accelerator", result.accelerator},
      {"started_at", result.started_at},
      {"workload", workload_json(result.job, result.digests)},
      {"execution", execution_json(result)},
      {"environment", environment_json(result)},
      {"warnings", result.warnings.all()},
      {"memory",
       {{"peak_bytes", result.engine.peak_bytes}, {"model_state_bytes", result.engine.model_state_bytes}}},
      {"throughput", result.throughput ? throughput_json(*result.throughput, record.plan,
                                                         static_cast<double>(result.job.topology.ranks))
                                       : Json()},
      {"telemetry", telemetry_json(result)},
      {"profile", result.profile ? profile_json(*result.profile) : Json()},
      {"checkpoints", result.has_checkpoints ? checkpoints_json(record) : Json()},
      {"parity", record.plan.parity_every > 0 ? parity_json(record) : Json()},
      {"final_loss", losses.empty() ? Json() : Json(losses.back())},
      {"mean_loss", losses.empty() ? Json() : Json(mean(losses))},
      {"eval_loss", ends_in_evaluation ? Json(record.evaluations.back().loss) : Json()},
      {"eval", held_out_json(result)},
      {"loss_trajectory", losses},
      {"grad_norm_trajectory", record.each_step(&StepRecord::grad_norm)},
      {"fingerprint", fingerprint_json(record.fingerprint)},
  };
}

}  // namespace accelbench
