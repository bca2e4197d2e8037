#include "analysis/plan/stored_plan.hpp"

#include "analysis/plan/plan.hpp"
#include "result/result_file.hpp"
#include "util/text.hpp"

namespace accelbench {

recorded::Result read_projected_result(const Fields& plan, const std::string& source) {
  const std::optional<Fields> projection = plan.object("projection");
  if (plan.boolean("fits") == false) plan.refuse("fits", "a job that does not fit cannot be priced");
  if (!projection)
    plan.refuse("projection", "a plan can be priced only if it projects a speed, from --mfu or --slices");
  recorded::Result result = recorded::read_projection(plan, *projection);
  if (const std::string refusal = result.speed_refusal(); !refusal.empty())
    throw BadInput(fmt::format("{}: {}", source, refusal));
  result.execution.json["ranks"] =
      plan.integer("devices", 1, std::numeric_limits<int32_t>::max()).value_or(1);

  const Fields memory = plan.part("memory");
  const double peak = memory.not_negative("peak_bytes").value_or(0);
  double state = 0;
  for (const char* key : {"weights_bytes", "gradients_bytes", "optimiser_bytes"})
    state += memory.not_negative(key).value_or(peak);
  result.memory = {peak, state};

  result.warnings = {"this speed is projected, not measured"};
  if (plan.boolean("needs_other_stack") == true)
    result.warnings.push_back(fmt::format("its layout needs another stack: {}", kOtherStackNote));
  for (const char* key : {"warnings", "assumptions"})
    std::ranges::move(projection->texts(key), std::back_inserter(result.warnings));
  return result;
}

}  // namespace accelbench
