#include "analysis/projection.hpp"

#include <algorithm>

#include "accelbench/error.hpp"
#include "core/flops.hpp"
#include "core/job_layout.hpp"
#include "core/text.hpp"
#include "core/workload.hpp"

namespace accelbench {
namespace {

/// All that must be the same for a layer to take the same time.
Json timing_fields(const Json& workload, const Json& execution, const std::string& accelerator) {
  Json model = defining_fields(workload).value("model", Json::object());
  if (model.is_object()) {
    model.erase("layers");
    model.erase("sliding_windows");
  }
  Json fields{{"model", model}, {"accelerator", accelerator}};
  for (const char* key : {"seq_len", "lora"}) fields[key] = workload.value(key, Json());
  for (const char* key : {"batch_size", "precision", "kernels"}) fields[key] = execution.value(key, Json());
  return fields;
}

void require_same_timing(const Job& job, const std::string& accelerator, const MeasuredSlice& slice) {
  const Json execution{{"batch_size", job.batch_size},
                       {"precision", name_of(job.execution.precision)},
                       {"kernels", name_of(job.execution.kernels)}};
  const auto found = differences(timing_fields(slice.workload, slice.execution, slice.accelerator),
                                 timing_fields(workload_json(job, {}), execution, accelerator), "");
  if (!found.empty())
    throw BadInput(concat(slice.file, " is not a slice of this job. They differ in ", describe(found)));
}

/// Recomputing a block leaves out its last product, and the last recomputed block is still there.
double recomputed_forwards(const Job& job, int64_t recomputed_layers) {
  const ModelConfig& model = job.model.config;
  const auto products = [&](int64_t outputs) { return 2 * static_cast<double>(model.width * outputs); };
  const double block = products(model.qkv_width() + model.query_width() + 3 * model.mlp_width) +
                       attention_flops_per_token(model, 0, job.seq_len) / 3;
  return static_cast<double>(std::max<int64_t>(recomputed_layers - 1, 0)) *
         (1 - products(model.mlp_width) / block);
}

WorkSeconds extend_to_depth(const Job& job, const MeasuredSlice& first, const MeasuredSlice& second) {
  const auto depths = static_cast<double>(second.layers - first.layers);
  const auto at_depth = [&](double a, double b) {
    return a + (b - a) / depths * static_cast<double>(job.model.config.layers - first.layers);
  };
  const WorkSeconds& a = first.seconds;
  const WorkSeconds& b = second.seconds;
  const double layer_forward = (b.forward - a.forward) / depths;
  const auto recomputing = [&](int64_t layers) { return layer_forward * recomputed_forwards(job, layers); };
  const double a_backward = a.backward - recomputing(first.recomputed_layers);
  const double b_backward = b.backward - recomputing(second.recomputed_layers);
  if (layer_forward <= 0 || (b_backward - a_backward) / depths <= 0)
    throw BadInput(
        "the deeper slice is not the slower one, so noise hides a layer's time; choose depths further apart");
  return {(a.data + b.data) / 2, at_depth(a.forward, b.forward),
          at_depth(a_backward, b_backward) + recomputing(job.recomputed_layers()),
          std::max(at_depth(a.optimiser, b.optimiser), 0.0)};
}

/// Seconds for each collective over the whole model.
struct Transfers {
  double gather = 0;
  double scatter = 0;
  double replica_sum = 0;
};

Transfers transfer_seconds(const Job& job, const Bandwidths& bandwidths) {
  if (job.ranks == 1) return {};
  const std::optional<double> in_group =
      job.replicas() > 1 && bandwidths.shard_group ? bandwidths.shard_group : bandwidths.all_ranks;
  if (!bandwidths.all_ranks)
    throw BadInput("a projection onto several devices needs --bandwidth; `probe` measures it");
  const auto seconds = [](int64_t elements, int64_t bytes_each, int64_t ranks, double gb_per_s) {
    return static_cast<double>(elements) * static_cast<double>(bytes_each) *
           (1 - 1 / static_cast<double>(ranks)) / (gb_per_s * 1e9);
  };
  const Execution& execution = job.execution;
  const int64_t trained = trainable_parameter_count(job);
  const int64_t all = parameter_count(job.model.config) + (job.lora ? trained : 0);
  // A node's replica groups send at the same time, over the links that the bandwidth has already summed.
  const int64_t sharing =
      job.ranks > bandwidths.ranks_per_node ? std::min(execution.shard_size, bandwidths.ranks_per_node) : 1;
  return {seconds(all, compute_bytes(execution.precision), execution.shard_size, *in_group),
          seconds(trained, execution.scattered_bytes(), execution.shard_size, *in_group),
          2 * seconds(trained * sharing / execution.shard_size, state_bytes(execution.precision),
                      job.replicas(), *bandwidths.all_ranks)};
}

std::vector<std::string> assumptions_of(const Job& job, const MeasuredSlice& first,
                                        const MeasuredSlice& second, const Bandwidths& bandwidths) {
  std::vector<std::string> assumptions{concat("each layer takes as long as those between the slices of ",
                                              first.layers, " and ", second.layers,
                                              " layers, and every token is real")};
  if (job.recomputed_layers() > 1)
    assumptions.emplace_back("a recomputed layer costs its forward pass, less the last product");
  if (job.ranks == 1) return assumptions;
  const bool has_two = bandwidths.shard_group && job.replicas() > 1 && job.execution.shard_size > 1;
  assumptions.push_back(
      concat("collectives reach ", *bandwidths.all_ranks, " GB/s of bus bandwidth on ", job.ranks, " devices",
             has_two ? concat(", and ", *bandwidths.shard_group, " within a shard group") : "",
             ", with no latency"));
  assumptions.emplace_back(
      "they run behind the computation without slowing it, but for one block at each end");
  assumptions.emplace_back(
      "no device lags or fails, and the optimiser's time falls with the size of a shard");
  return assumptions;
}

}  // namespace

MeasuredSlice read_slice(const std::filesystem::path& path) {
  const Json json = read_json(path);
  const Fields fields(json, path.string());
  if (fields.text("schema") != kResultSchema) fields.refuse("schema", "a slice is a result of `throughput`");
  const auto part = [](const Fields& of, const char* key) { return of.required(key, of.object(key)); };
  const auto count = [](const Fields& of, const char* key) {
    return of.required(key, of.integer(key, 1, 1 << 30));
  };
  const Fields rates = part(fields, "throughput");
  const Fields shares = part(rates, "phase_shares");
  const Fields workload = part(fields, "workload");
  const Fields execution = part(fields, "execution");
  if (execution.find("injected_fault") != nullptr)
    execution.refuse("injected_fault", "that run was wrong on purpose");

  const std::string rate = "samples_per_sec_per_accelerator";
  const double micro_batch_s =
      static_cast<double>(count(execution, "batch_size")) / rates.required(rate, rates.positive(rate));
  const auto seconds = [&](const char* phase) {
    return micro_batch_s * shares.required(phase, shares.number(phase));
  };
  const int64_t layers = count(part(workload, "model"), "layers");
  const std::string recompute = execution.text("recompute").value_or("none");
  const auto updates = static_cast<double>(count(execution, "grad_accum") *
                                           execution.integer("shard_size", 1, 1 << 30).value_or(1));
  return {path.string(),
          fields.required("accelerator", fields.text("accelerator")),
          workload.json(),
          execution.json(),
          layers,
          recompute == "full" ? layers : parse_integer(recompute).value_or(0),
          {seconds("data"), seconds("forward"), seconds("backward"), seconds("optimiser") * updates}};
}

Json options_of(const MeasuredSlice& slice) {
  Json options{{"accelerator", slice.accelerator},
               {"model", slice.workload["model"].value("name", Json())},
               {"seq-len", slice.workload.value("seq_len", Json())},
               {"batch-size", slice.execution["batch_size"]},
               {"grad-accum", slice.execution["grad_accum"]}};
  for (const char* key : {"precision", "kernels"}) options[key] = slice.execution.value(key, Json());
  if (const Json lora = slice.workload.value("lora", Json()); lora.is_object()) {
    for (const char* key : {"rank", "alpha", "targets"})
      options[concat("lora-", key)] = lora.value(key, Json());
  }
  return options;
}

ProjectedStep project_step(const Job& job, const std::string& accelerator, const MeasuredSlice& first,
                           const MeasuredSlice& second, const Bandwidths& bandwidths) {
  for (const MeasuredSlice* slice : {&first, &second}) require_same_timing(job, accelerator, *slice);
  if (first.layers == second.layers)
    throw BadInput(concat("--slices needs two depths, and both have ", first.layers, " layers"));
  const auto hardware = differences(first.execution.value("threads", Json()),
                                    second.execution.value("threads", Json()), "threads");
  if (accelerator == "cpu" && !hardware.empty()) throw BadInput("the slices differ in " + describe(hardware));

  const WorkSeconds work = extend_to_depth(job, first, second);
  const Transfers transfers = transfer_seconds(job, bandwidths);
  const auto batches = static_cast<double>(job.grad_accum);
  const double unshared =
      batches * work.data + work.optimiser / static_cast<double>(job.execution.shard_size);
  const double working = unshared + batches * (work.forward + work.backward);

  const double backward = std::max(work.backward, transfers.gather + transfers.scatter);
  const double ends = (transfers.gather + transfers.scatter + transfers.replica_sum) /
                      static_cast<double>(job.model.config.layers);
  const double serial =
      working + batches * (2 * transfers.gather + transfers.scatter) + transfers.replica_sum;
  const double overlapped =
      std::min(serial, unshared + batches * (std::max(work.forward, transfers.gather) + backward) +
                           std::max(transfers.replica_sum - backward, 0.0) + ends);
  return {overlapped, serial, overlapped - working, assumptions_of(job, first, second, bandwidths)};
}

}  // namespace accelbench
