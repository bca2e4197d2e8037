// The file that `import` writes.
#include "analysis/serving/serving.hpp"
#include "result/keys.hpp"

namespace accelbench::serving {

using recorded::Range;

void keys(const auto& io, Latency& latency) {
  io("mean", latency.mean);
  io("median", latency.median);
  io("p90", latency.p90);
  io("p99", latency.p99);
}

void keys(const auto& io, Point& point) {
  io.required("scenario", point.scenario);
  io("model", point.model);
  io("precision", point.precision);
  io.required("devices", point.devices);
  io.check(point.devices > 0, "devices", "it must be 1 or more");
  io("input_len", point.input_len);
  io("output_len", point.output_len);
  io("depth", point.depth);
  io("concurrency", point.concurrency);
  io("request_rate", point.request_rate, Range::positive);
  io("completed_requests", point.completed_requests);
  io("failed_requests", point.failed_requests);
  io("output_tokens_per_sec", point.output_tokens_per_sec);
  io("output_tokens_per_sec_interval", point.output_interval);
  const std::optional<Interval>& interval = point.output_interval;
  io.check(!interval || (interval->low > 0 && point.output_tokens_per_sec >= interval->low &&
                         point.output_tokens_per_sec <= interval->high),
           "output_tokens_per_sec_interval", "it must be above 0 and hold the rate");
  io("total_tokens_per_sec", point.total_tokens_per_sec);
  io("prefill_tokens_per_sec", point.prefill_tokens_per_sec);
  io("ttft_ms", point.ttft_ms);
  io("tpot_ms", point.tpot_ms);
  io("itl_ms", point.itl_ms);
  io("e2e_ms", point.e2e_ms);
  Json settings = point.settings;
  io("settings", settings);
  io.check(settings.is_object() && std::ranges::all_of(settings, &Json::is_string), "settings",
           "it must be an object of strings");
  settings.get_to(point.settings);
}

void keys(const auto& io, Results& results) {
  io("tool", results.tool);
  io("accelerator", results.accelerator);
  io("label", results.label);
  io("started_at", results.started_at);
  io("serving", results.points);
  io.check(!results.points.empty(), "serving", "it needs at least one point");
  io("warnings", results.warnings);
}

Interval Point::spread() const {
  if (!output_interval) return {1 - kSingleRunNoise, 1 + kSingleRunNoise};
  return {output_interval->low / *output_tokens_per_sec, output_interval->high / *output_tokens_per_sec};
}

Results read_own_serving(const Fields& file, const std::string& name) {
  if (file.text("schema") != kServingSchema)
    file.refuse("schema", fmt::format("this version reads {}", kServingSchema));
  if (const Json* points = file.array("serving");
      points != nullptr && points->size() > limits::kServingPoints)
    limits::refuse_count(name, "the number of points", limits::kServingPoints);
  Results results{.name = name};
  keys(recorded::FieldReader(file), results);
  return results;
}

Json serving_json(Results results) {
  Json json{{"schema", kServingSchema}};
  keys(recorded::FieldWriter(json), results);
  return json;
}

}  // namespace accelbench::serving
