#include "analysis/cost/rate_file.hpp"

#include <limits>

#include "analysis/optional_fields.hpp"
#include "analysis/plan/projection.hpp"
#include "core/text.hpp"
#include "core/workload.hpp"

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

void read_measurement(const Fields& fields, Unit unit, RateFile& file) {
  if (fields.text("kind") != "throughput") fields.refuse("kind", "an offer needs a result of `throughput`");
  if (fields.text("status") != "complete") fields.refuse("status", "only a complete run can be priced");
  const Fields throughput = fields.required("throughput", fields.object("throughput"));
  file.rate.source = RateSource::measured;
  read_rates(throughput, unit, file.rate);
  file.doubts = fields.texts("warnings");
  if (!file.rate.spread)
    file.doubts.emplace_back("it has no interval, so it is taken as exact; time more --replicates");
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
  file.doubts = {
      concat("this speed is projected, not measured", file.rate.spread ? "" : ", and has no interval")};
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
  file.seq_len = workload.required("seq_len", workload.integer("seq_len", 1, kLargestCount));
  if (const std::optional<Fields> lora = workload.object("lora")) {
    file.lora = lora->json();
    file.lora.erase("alpha");
  }
}

}  // namespace

std::string rate_key(Unit unit) { return name_of(unit) + "_per_sec_per_accelerator"; }

RateFile read_rate_file(const std::filesystem::path& path, Unit unit) {
  const Json json = read_json(path);
  const Fields fields(json, path.string());
  RateFile file{.rate = {.file = path}};
  const std::optional<std::string> schema = fields.text("schema");
  if (schema == kResultSchema) {
    read_measurement(fields, unit, file);
  } else if (schema == kPlanSchema) {
    read_projection(fields, unit, file);
  } else {
    fields.refuse("schema", concat("an offer's result must be ", kResultSchema, " or ", kPlanSchema));
  }
  file.accelerator = fields.required("accelerator", fields.text("accelerator"));
  if (const std::optional<Fields> execution = fields.object("execution")) read_execution(*execution, file);
  read_workload(fields.required("workload", fields.object("workload")), file);
  return file;
}

}  // namespace accelbench::cost
