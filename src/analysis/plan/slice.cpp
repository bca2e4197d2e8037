#include "analysis/plan/slice.hpp"

#include "accelbench/error.hpp"
#include "result/result_file.hpp"
#include "util/text.hpp"

namespace accelbench {

using recorded::Purpose;

MeasuredSlice read_slice(const std::filesystem::path& path) {
  const recorded::Result result = recorded::read_result(path, Purpose::slice);
  const recorded::Throughput& rates = *result.throughput;
  const recorded::Settings& execution = result.execution;
  const double micro_batch_s = *execution.number("batch_size") / rates.samples_per_s;
  const auto seconds = [&](const char* phase) { return micro_batch_s * rates.phase_shares.at(phase); };
  const double updates = *execution.number("grad_accum") * execution.number("shard_size").value_or(1);
  const int64_t layers = *result.workload.count("model.layers");
  const std::string recompute = execution.text("recompute");
  return {path.string(),
          result,
          layers,
          recompute == "full" ? layers : parse_integer(recompute).value_or(0),
          {seconds("data"), seconds("forward"), seconds("backward"), seconds("optimiser") * updates},
          rates.spread(recorded::Counted::samples)};
}

JobRequest request_of(const MeasuredSlice& slice) {
  const Fields workload(slice.result.workload.json, slice.file, "workload.");
  const Fields execution(slice.result.execution.json, slice.file, "execution.");
  JobRequest request{.model = workload.part("model").text("name"),
                     .seq_len = *workload.integer("seq_len", 2, kLongestSequence),
                     .batch_size = *execution.integer("batch_size", 1, kLargestCount),
                     .grad_accum = execution.integer("grad_accum", 1, kLargestCount)};
  request.routing = workload.choice<Routing>("routing").value_or(Routing::learned);
  request.execution.precision = execution.choice<Precision>("precision").value_or(Execution().precision);
  request.execution.kernels = execution.choice<Kernels>("kernels").value_or(Execution().kernels);
  if (const std::optional<Lora> lora = recorded_lora(slice.result, slice.file)) {
    request.lora_rank = lora->rank;
    request.lora_alpha = workload.part("lora").positive("alpha");
    if (!lora->targets.empty()) request.lora_targets = lora->targets;
  }
  return request;
}

std::optional<Lora> recorded_lora(const recorded::Result& result, const std::string& file) {
  if (result.workload.at("lora").is_null()) return std::nullopt;
  const Fields fields(result.workload.at("lora"), file, "workload.lora.");
  Lora lora{.rank = fields.required("rank", fields.integer("rank", 1, kLargestLoraRank))};
  for (const std::string& name : fields.texts("targets")) {
    const std::optional<LoraTarget> target = value_named<LoraTarget>(name);
    if (!target) fields.refuse("targets", "each must be one of " + join(names_of<LoraTarget>()));
    lora.targets.insert(*target);
  }
  return lora;
}

void require_slices_of(const Job& job, const std::string& accelerator, const MeasuredSlice& first,
                       const MeasuredSlice& second) {
  const Json execution{{"batch_size", job.batch_size},
                       {"precision", name_of(job.execution.precision)},
                       {"kernels", name_of(job.execution.kernels)}};
  for (const MeasuredSlice* slice : {&first, &second}) {
    // Where layers differ, what a result records of its model depends on the depth.
    Job sliced = job;
    sliced.model.keep_layers(std::min(slice->layers, job.model.spec.depth()));
    const recorded::Result planned{
        .accelerator = accelerator, .workload = {workload_json(sliced, {})}, .execution = {execution}};
    if (slice->result.execution.is_on("skips_padding"))
      throw BadInput(slice->file +
                     " ran on short samples, and a plan is for full ones; time it without --data");
    if (const auto found = differences(slice->result, planned, Purpose::slice); !found.empty())
      throw BadInput(
          fmt::format("{} is not a slice of this job. They differ in {}", slice->file, describe(found)));
  }
  if (first.layers == second.layers)
    throw BadInput(fmt::format("--slices needs two depths, and both have {} layers", first.layers));
  recorded::Result other = second.result;
  other.workload.json["model"] = first.result.workload.at("model");
  // A slice of only the dense layers has no experts.
  if (other.execution.at("expert_gemms").is_null() || first.result.execution.at("expert_gemms").is_null())
    other.execution.json["expert_gemms"] = first.result.execution.at("expert_gemms");
  if (const auto found = differences(first.result, other, Purpose::slice_pair); !found.empty()) {
    throw BadInput(
        fmt::format("the slices differ in {}; run both on as many ranks with the same options, and name "
                    "--attention and --kv-heads",
                    describe(found)));
  }
}

}  // namespace accelbench
