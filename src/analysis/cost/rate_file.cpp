#include "analysis/cost/rate_file.hpp"

#include "analysis/plan/plan.hpp"
#include "result/result_file.hpp"
#include "util/text.hpp"

namespace accelbench::cost {

RateFile read_rate_file(const std::filesystem::path& path, Unit unit) {
  const Json json = read_json(path);
  const Fields fields(json, path.string());
  const bool is_plan = fields.text("schema") == kPlanSchema;
  if (!is_plan && fields.text("schema") != kResultSchema)
    fields.refuse("schema", fmt::format("an offer's result must be {} or {}", kResultSchema, kPlanSchema));
  RateFile file{is_plan ? read_projected_result(json, path.string())
                        : recorded::read_result(json, path.string(), recorded::Purpose::speed)};
  const recorded::Throughput& rates = *file.result.throughput;
  file.rate = {.source = is_plan ? RateSource::projected : RateSource::measured,
               .file = path.string(),
               .samples_per_s = rates.samples_per_s,
               .tokens_per_s = rates.tokens_per_s,
               .spread = rates.spread(unit),
               .devices = file.result.ranks()};
  if (is_plan) return file;

  const auto length = static_cast<double>(file.seq_len());
  file.real_share =
      rates.padding_share ? 1 - *rates.padding_share : rates.tokens_per_s / rates.samples_per_s / length;
  // The two rates may be of different replicates, so only that in the job's unit is kept.
  if (unit == Unit::tokens) file.rate.samples_per_s = rates.tokens_per_s / (length * file.real_share);
  return file;
}

}  // namespace accelbench::cost
