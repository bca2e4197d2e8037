#include "analysis/plan/slice.hpp"

#include "analysis/optional_fields.hpp"
#include "job/workload.hpp"
#include "util/text.hpp"

namespace accelbench {

MeasuredSlice read_slice(const std::filesystem::path& path) {
  const Json json = read_json(path);
  const Fields fields(json, path.string());
  if (fields.text("schema") != kResultSchema) fields.refuse("schema", "a slice is a result of `throughput`");
  if (fields.text("status").value_or("complete") != "complete")
    fields.refuse("status", "only a complete run can be projected; time that slice again");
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
          {seconds("data"), seconds("forward"), seconds("backward"), seconds("optimiser") * updates},
          or_null(part_of(fields, "environment").text("device")),
          rate_spread(rates, rate),
          fields.texts("warnings")};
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
      options[fmt::format("lora-{}", key)] = lora.value(key, Json());
  }
  return options;
}

}  // namespace accelbench
