#include "cli/run_identity.hpp"

#include <sstream>

#include "analysis/suite/argv.hpp"
#include "engine/engine.hpp"
#include "job/job_layout.hpp"
#include "util/embedded.hpp"

namespace accelbench {
namespace {

/// Those by which LibTorch and the vendors' libraries choose kernels or rounding.
Json rounding_variables() {
  std::istringstream names(
      "ATEN_CPU_CAPABILITY DISABLE_ADDMM_CUDA_LT DNNL_DEFAULT_FPMATH_MODE DNNL_MAX_CPU_ISA "
      "HIPBLASLT_ALLOW_TF32 HSA_OVERRIDE_GFX_VERSION MKL_CBWR MKL_ENABLE_INSTRUCTIONS NVIDIA_TF32_OVERRIDE "
      "ONEDNN_DEFAULT_FPMATH_MODE ONEDNN_MAX_CPU_ISA PYTORCH_TUNABLEOP_ENABLED "
      "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE TORCH_BLAS_PREFER_CUBLASLT TORCH_BLAS_PREFER_HIPBLASLT "
      "TORCH_CUDNN_SDPA_DEPRIORITIZED TORCH_ROCM_AOTRITON_ENABLE_EXPERIMENTAL TORCH_ROCM_FA_PREFER_CK");
  Json variables = Json::object();
  for (std::string name; names >> name;) {
    if (const auto value = environment_variable(name)) variables[name] = *value;
  }
  return variables;
}

/// What only changes the order of sums.
Json layout_json(const Job& job) {
  return {{"ranks", job.topology.ranks},
          {"shard_size", job.topology.shard_size},
          {"batch_size", job.batch_size},
          {"pad", job.execution.pads},
          {"deterministic", job.execution.deterministic},
          {"commit", build_info().commit}};
}

}  // namespace

Json arithmetic_json(const Execution& execution, const DeviceInfo& device, const std::string& accelerator) {
  return {{"accelerator", accelerator},
          {"precision", name_of(execution.precision)},
          {"kernels", name_of(execution.kernels)},
          {"kernel_set", device.is_gpu ? std::string(build_info().backend) : cpu_kernel_set()},
          {"attention", name_of(execution.attention)},
          {"kv_heads", name_of(execution.kv_heads)},
          {"tune", execution.tune},
          {"reduces_in_bf16", execution.reduces_in_bf16},
          {"injected_fault", execution.fault_name()},
          {"libtorch", libtorch_version()},
          {"variables", rounding_variables()}};
}

Json settings_of_ranks(const TrainingOptions& options, const TrainingRun& training) {
  const Job& job = training.job;
  const RunPlan& plan = training.record.plan;
  Json settings = defining_fields(workload_json(job, training.digests));
  settings.update({{"command", name_of(training.benchmark)},
                   {"engine", {name_of(job.execution.engine), job.execution.compile, job.execution.liger}},
                   {"parallel", job.placement_label()},
                   {"recompute", job.recompute_name()},
                   {"warmup", plan.untimed_steps},
                   {"replicates", plan.replicates},
                   {"eval", {plan.eval_every, training.held_out_samples, training.held_out_digest}},
                   {"checkpoints", {!options.checkpoint_dir.empty(), plan.checkpoint_every, options.resume}},
                   {"parity_every", plan.parity_every},
                   {"audit", job.execution.audit},
                   {"duration", plan.duration_s},
                   {"save_model", !options.save_model.empty()}});
  settings.update(arithmetic_json(job.execution, training.device, training.accelerator));
  settings.update(layout_json(job));
  return settings;
}

std::string repeating_command(const TrainingOptions& options, const DeviceInfo& device) {
  const suite::Strings left_out{"config",    "quiet",          "reproducer",       "save-model",
                                "save-data", "checkpoint-dir", "checkpoint-every", "resume"};
  suite::Strings words{"accelbench", name_of(options.benchmark)};
  for (const Option& option : options.all()) {
    if (!options.has(option.name) || option.output_path != nullptr || suite::has_item(left_out, option.name))
      continue;
    words.push_back("--" + option.name);
    if (option.name == "device") {
      words.push_back(std::to_string(device.index));
    } else if (option.takes_several()) {
      words.insert(words.end(), option.given.begin(), option.given.end());
    } else if (option.takes != Takes::flag) {
      const std::string& value = option.given.back();
      // Apart, such a value would be read as an option.
      value.starts_with('-') ? words.back() += "=" + value : words.emplace_back(value);
    }
  }
  return suite::quote_argv(words);
}

CheckpointSettings checkpoint_settings_from(const TrainingOptions& options, const TrainingRun& training) {
  const Job& job = training.job;
  CheckpointSettings settings{
      .folder = options.checkpoint_dir,
      .resume = options.resume,
      .bytes = checkpoint_bytes(job),
      .identity = {{"kind", name_of(training.benchmark)},
                   {"workload", defining_fields(workload_json(job, training.digests))},
                   {"held_out", {training.held_out_samples, training.held_out_digest}}},
      .setup = layout_json(job)};
  settings.identity.update(arithmetic_json(job.execution, training.device, training.accelerator));
  settings.setup.update({{"threads", job.execution.threads},
                         {"graph", job.execution.graph},
                         {"device", training.device.name},
                         {"driver", training.device.driver_version},
                         {"runtime", training.device.runtime_version}});
  return settings;
}

}  // namespace accelbench
