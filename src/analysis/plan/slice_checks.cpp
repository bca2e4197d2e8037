#include "analysis/plan/slice_checks.hpp"

#include <cmath>

#include "accelbench/error.hpp"
#include "job/workload.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Layers may be nearly all of a wide model's time, so drift can put its slices a little past proportion.
constexpr double kMostPastProportion = 1.05;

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
    throw BadInput(
        fmt::format("{} is not a slice of this job. They differ in {}", slice.file, describe(found)));
}

/// One slice's time is taken from the other's, so any other difference would pass for that of the layers.
void require_ran_alike(const MeasuredSlice& first, const MeasuredSlice& second) {
  const auto settings = [](const MeasuredSlice& slice) {
    Json found{{"device", slice.device}};
    for (const char* key : {"ranks", "parallel", "shard_size", "kernel_set", "attention", "kv_heads", "graph",
                            "tune", "deterministic"})
      found[key] = slice.execution.value(key, Json());
    if (slice.accelerator == "cpu") found["threads"] = slice.execution.value("threads", Json());
    return found;
  };
  const auto found = differences(settings(first), settings(second), "");
  if (!found.empty())
    throw BadInput(
        fmt::format("the slices differ in {}; run both on as many ranks with the same options, and name "
                    "--attention and --kv-heads",
                    describe(found)));
}

}  // namespace

void require_slices_of(const Job& job, const std::string& accelerator, const MeasuredSlice& first,
                       const MeasuredSlice& second) {
  for (const MeasuredSlice* slice : {&first, &second}) require_same_timing(job, accelerator, *slice);
  if (first.layers == second.layers)
    throw BadInput(fmt::format("--slices needs two depths, and both have {} layers", first.layers));
  require_ran_alike(first, second);
}

void require_a_line(const MeasuredSlice& shallow, double shallow_s, const MeasuredSlice& deep,
                    double deep_s) {
  const double slower = deep_s / shallow_s;
  const std::string finding = fmt::format("{} layers take {} times as long as {}", deep.layers,
                                          significant(slower, 3), shallow.layers);
  if (slower > kMostPastProportion * static_cast<double>(deep.layers) / static_cast<double>(shallow.layers)) {
    throw BadInput(
        fmt::format("{}, which no time for each layer explains; look for other work, throttling or a "
                    "shortage of memory, and time both slices again",
                    finding));
  }
  if (!shallow.spread || !deep.spread) return;
  if (std::log(slower) <= std::hypot(std::log(shallow.spread->low), std::log(deep.spread->high))) {
    throw BadInput(finding +
                   ", which is within their noise; choose depths further apart, or time more --steps");
  }
}

}  // namespace accelbench
