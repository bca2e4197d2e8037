#include "analysis/cost/rate_file.hpp"

#include <algorithm>
#include <limits>

#include "analysis/optional_fields.hpp"
#include "analysis/plan/projection.hpp"
#include "job/workload.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

constexpr int64_t kLargestCount = std::numeric_limits<int32_t>::max();

void read_rates(const Fields& fields, Unit job_unit, Rate& rate) {
  const auto read = [&](Unit unit) {
    return fields.required(rate_key(unit), fields.positive(rate_key(unit)));
  };
  rate.samples_per_s = read(Unit::samples);
  rate.tokens_per_s = read(Unit::tokens);
  rate.spread = rate_spread(fields, rate_key(job_unit));
}

/// The two rates may be of different replicates, so only that in the job's unit is kept.
void settle_padding(const Fields& throughput, Unit job_unit, RateFile& file) {
  Rate& rate = file.rate;
  const auto length = static_cast<double>(file.seq_len);
  const std::optional<double> padding = amount(throughput, "padding_share");
  if (padding >= 1.0) throughput.refuse("padding_share", "it must be below 1");
  file.real_share = padding ? 1 - *padding : *rate.tokens_per_s / *rate.samples_per_s / length;
  if (job_unit == Unit::tokens) rate.samples_per_s = *rate.tokens_per_s / (length * file.real_share);
}

double working_bytes(const Fields& memory, std::initializer_list<const char*> state_keys) {
  double bytes = amount(memory, "peak_bytes").value_or(0);
  for (const char* key : state_keys) bytes -= amount(memory, key).value_or(bytes);
  return std::max(bytes, 0.0);
}

void read_measurement(const Fields& fields, Unit unit, RateFile& file) {
  if (fields.text("kind") != "throughput") fields.refuse("kind", "an offer needs a result of `throughput`");
  if (fields.text("status") != "complete") fields.refuse("status", "only a complete run can be priced");
  const Fields throughput = fields.required("throughput", fields.object("throughput"));
  file.rate.source = RateSource::measured;
  read_rates(throughput, unit, file.rate);
  file.doubts = fields.texts("warnings");
  settle_padding(throughput, unit, file);
  file.working_bytes = working_bytes(part_of(fields, "memory"), {"model_state_bytes"});
  if (file.accelerator != "cpu")
    file.memory_bytes = part_of(fields, "environment").positive("device_memory_bytes");
  const CheckpointTimes times = checkpoint_times(fields);
  file.known.restore_seconds = times.restore_seconds;
  // An expected total depends on the mean, slow saves included.
  if (!times.save_seconds.empty()) file.known.checkpoint_seconds = mean(times.save_seconds);
}

void read_projection(const Fields& fields, Unit unit, RateFile& file) {
  const std::optional<Fields> projection = fields.object("projection");
  if (!projection)
    fields.refuse("projection", "a plan can be priced only if it projects a speed from slices");
  if (fields.boolean("fits") == false) fields.refuse("fits", "a job that does not fit cannot be priced");
  file.rate.source = RateSource::projected;
  read_rates(*projection, unit, file.rate);
  file.devices = fields.integer("devices", 1, kLargestCount).value_or(1);
  file.working_bytes =
      working_bytes(part_of(fields, "memory"), {"weights_bytes", "gradients_bytes", "optimiser_bytes"});
  file.doubts = {"this speed is projected, not measured"};
  for (const char* key : {"warnings", "assumptions"}) {
    for (std::string& doubt : projection->texts(key)) file.doubts.push_back(std::move(doubt));
  }
}

void read_execution(const Fields& execution, RateFile& file) {
  if (execution.find("injected_fault") != nullptr)
    execution.refuse("injected_fault", "a run with a planted fault cannot be priced");
  file.devices = execution.integer("ranks", 1, kLargestCount).value_or(file.devices);
  file.precision = value_named<Precision>(execution.text("precision").value_or(""));
}

void read_workload(const Fields& workload, RateFile& file) {
  file.model = workload.required("model", workload.object("model")).json();
  file.data = defining_fields(workload.json()).value("data", Json());
  file.seq_len = workload.required("seq_len", workload.integer("seq_len", 1, kLargestCount));
  if (const std::optional<Fields> lora = workload.object("lora")) file.lora = lora->json();
}

}  // namespace

std::string rate_key(Unit unit) { return name_of(unit) + "_per_sec_per_accelerator"; }

RateFile read_rate_file(const std::filesystem::path& path, Unit unit) {
  const Json json = read_json(path);
  const Fields fields(json, path.string());
  RateFile file{.rate = {.file = path}};
  const std::optional<std::string> schema = fields.text("schema");
  if (schema != kResultSchema && schema != kPlanSchema)
    fields.refuse("schema", fmt::format("an offer's result must be {} or {}", kResultSchema, kPlanSchema));
  file.accelerator = fields.required("accelerator", fields.text("accelerator"));
  read_workload(fields.required("workload", fields.object("workload")), file);
  (schema == kResultSchema ? read_measurement : read_projection)(fields, unit, file);
  if (const std::optional<Fields> execution = fields.object("execution")) read_execution(*execution, file);
  return file;
}

}  // namespace accelbench::cost
