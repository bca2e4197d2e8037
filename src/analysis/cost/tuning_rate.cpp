// An offer's tuning speed: from a result, a plan or a log, or as it was quoted.
#include <algorithm>

#include "analysis/cost/config.hpp"
#include "analysis/cost/plan_row.hpp"
#include "analysis/logs/log_source.hpp"
#include "analysis/plan/plan.hpp"
#include "analysis/plan/stored_plan.hpp"
#include "result/result_file.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

/// From a result that has a speed, or a plan with a projection.
void read_file_rate(const ConfigObject& config, const LogSource& source, Unit unit, Offer& offer) {
  const std::string path = source.path().string();
  const Json json = parse_json(source.text(), path);
  const Fields file(json, path);
  const bool is_plan = file.text("schema") == kPlanSchema;
  if (!is_plan && file.text("schema") != kResultSchema)
    file.refuse("schema", fmt::format("an offer's result must be {} or {}", kResultSchema, kPlanSchema));
  const PlanRow plan = is_plan ? choose_plan_row(config, offer.name, file, path) : PlanRow{file};
  const auto read = std::make_shared<recorded::Result>(
      is_plan ? read_projected_result(plan.fields, path)
              : recorded::read_result(json, path, recorded::Purpose::speed));
  offer.result = read;
  recorded::Result& result = *read;
  const recorded::Throughput& rates = *result.throughput;
  offer.rate = {.source = is_plan ? RateSource::projected : RateSource::measured,
                .file = path,
                .samples_per_s = rates.samples_per_s,
                .tokens_per_s = rates.tokens_per_s,
                .spread = rates.spread(unit),
                .devices = result.ranks(),
                .row = plan.row};
  offer.accelerator = lowercase(result.accelerator);
  offer.precision = value_named<Precision>(result.precision());
  if (lowercase(config.text("accelerator").value_or(offer.accelerator)) != offer.accelerator)
    config.refuse("accelerator", fmt::format("{} is of {}", path, in_quotes(result.accelerator)));
  if (config.find("precision") != nullptr)
    config.refuse("precision", "it is for a stated rate, not for " + path);
  if (is_plan) {
    offer.rate.is_assumed = plan.fields.part("projection").positive("assumed_mfu").has_value();
    offer.has_other_layout = plan.fields.object("layout").has_value();
    std::ranges::move(file.texts("warnings"), std::back_inserter(result.warnings));
    return;
  }

  const double length = *result.workload.number("seq_len");
  offer.real_share =
      rates.padding_share ? 1 - *rates.padding_share : rates.tokens_per_s / rates.samples_per_s / length;
  // The two rates may be of different replicates, so only that in the job's unit is kept.
  if (unit == Unit::tokens) offer.rate.samples_per_s = rates.tokens_per_s / (length * offer.real_share);
  // A CPU's ranks share their memory.
  if (offer.accelerator != "cpu") offer.memory_bytes = result.environment.number("device_memory_bytes");
}

/// For a rate that is stated, or is from a log.
void read_platform(const ConfigObject& config, const HardwareTable& hardware, Offer& offer) {
  offer.accelerator = lowercase(config.text("accelerator").value_or(""));
  if (offer.accelerator.empty() && datasheet_of(offer.name, hardware)) {
    offer.accelerator = lowercase(offer.name);
    config.assume("accelerator", offer.accelerator);
  }
  if (offer.accelerator.empty() || offer.accelerator == "cpu") {
    if (config.find("precision") != nullptr)
      config.refuse("precision", "it needs an accelerator with a known peak");
    return;
  }
  if (!datasheet_of(offer.accelerator, hardware))
    config.refuse("accelerator",
                  "it is not in the hardware table; add it with --hardware, or leave the key out");
  offer.precision = config.choice<Precision>("precision");
  if (!offer.precision) config.assume("precision", name_of(Precision::bf16));
}

}  // namespace

std::vector<std::string> rate_sources() {
  return {"result", rate_key(Unit::samples), rate_key(Unit::tokens), "hours", "mfu"};
}

std::optional<Accelerator> datasheet_of(const std::string& name, const HardwareTable& hardware) {
  try {
    return hardware.named(name);
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

void read_tuning_rate(const ConfigObject& config, Unit unit, const HardwareTable& hardware, Offer& offer) {
  const auto is_given = [&](const std::string& key) { return config.find(key) != nullptr; };
  if (std::ranges::count_if(rate_sources(), is_given) != 1)
    config.refuse("name", "this offer needs exactly one of " + join(rate_sources()));
  if (!is_given("result")) {
    offer.rate.samples_per_s = config.positive(rate_key(Unit::samples));
    offer.rate.tokens_per_s = config.positive(rate_key(Unit::tokens));
    offer.rate.quoted_hours = config.positive("hours");
    offer.rate.is_assumed = is_given("mfu");
    if (is_given("mfu")) offer.rate.quoted_mfu = config.number_or("mfu", Range::efficiency, std::nullopt);
  } else if (const LogSource source(config.file_named(*config.text("result")));
             serving::read_serving(source)) {
    config.refuse("result", "that is a serving result, which goes under the offer's serving");
  } else if (source.is_result()) {
    read_file_rate(config, source, unit, offer);
  } else {
    read_logged_rate(config, {.path = source.path(), .log = source.read("")}, unit, offer);
  }
  if (!offer.result) read_platform(config, hardware, offer);
  for (const char* key : {"log_devices", "log_global_batch"}) {
    if (is_given(key) && offer.logged_measure == nullptr)
      config.refuse(key, "it is for an offer whose result is a log");
  }
  for (const char* key : {"network", "row"}) {
    if (is_given(key) && offer.rate.source != RateSource::projected)
      config.refuse(key, "it is for an offer whose result is a plan");
  }
  if (is_given("hours") && is_given("scaling_efficiency"))
    config.refuse("scaling_efficiency", "the quoted hours are already those of all the devices");
}

}  // namespace accelbench::cost
