#include "analysis/report/plan_file.hpp"

#include <cmath>

#include "analysis/plan/plan.hpp"
#include "analysis/report/privacy.hpp"
#include "analysis/report/wording.hpp"

namespace accelbench::report {
namespace {

std::optional<int64_t> planned_count(const Fields& fields, const std::string& key) {
  return fields.integer(key, 0, std::numeric_limits<int32_t>::max());
}

std::string planned_lora(const Fields& plan) {
  const std::optional<int64_t> rank = planned_count(plan.part("workload").part("lora"), "rank");
  return rank ? fmt::format("LoRA rank {}", *rank) : "";
}

/// What changes the training itself, and not only how it is spread over the devices.
auto method_of(const Fields& plan) {
  const Fields layout = plan.part("layout");
  return std::tuple(planned_lora(plan), layout.boolean("qlora") == true, layout.boolean("adam_8bit") == true);
}

std::string planned_layout(const Fields& plan) {
  const Fields execution = plan.part("execution");
  const Fields layout = plan.part("layout");
  std::vector<std::string> parts{execution.text("precision").value_or("")};
  for (const std::string kind : {"tensor", "pipeline", "context", "expert"}) {
    if (const int64_t size = planned_count(layout, kind + "_parallel").value_or(1); size > 1)
      parts.push_back(fmt::format("{}-way {} parallel", size, kind));
  }
  if (const int64_t stages = planned_count(layout, "virtual_stages").value_or(1); stages > 1)
    parts.push_back(counted(stages, "virtual stage"));
  if (const std::string parallel = execution.text("parallel").value_or("none"); parallel != "none")
    parts.push_back(parallel);
  for (const auto& [key, words] : {std::pair("distributed_optimiser", "ZeRO-1"),
                                   {"adam_8bit", "8-bit Adam"},
                                   {"qlora", "QLoRA"},
                                   {"fp8_base", "fp8 base"}}) {
    if (layout.boolean(key) == true) parts.emplace_back(words);
  }
  if (const std::optional<int64_t> batch = planned_count(execution, "batch_size"))
    parts.push_back(fmt::format("batch {}", *batch));
  const Json* given = execution.find("recompute");
  if (const std::string recompute = given ? plain_text(*given) : "none"; recompute != "none")
    parts.push_back(fmt::format("recompute {}{}", recompute, parse_integer(recompute) ? " layers" : ""));
  return join_filled(parts);
}

void add_setup(const Fields& plan, bool trains_differently, PlanFile& file) {
  const int64_t devices = plan.required("devices", planned_count(plan, "devices"));
  const Fields memory = plan.part("memory");
  const Fields projection = plan.part("projection");
  const Fields spread = projection.part("interval").part("tokens_per_sec_per_accelerator");
  const std::optional<double> low = spread.positive("low");
  const std::optional<double> high = spread.positive("high");
  const std::string network = projection.part("network").text("name").value_or("");
  file.setups.push_back(
      {.devices = fmt::format("{} × {}", grouped(devices),
                              accelerator_text(plan.required("accelerator", plan.text("accelerator")))),
       .layout = join_filled(
           {trains_differently ? planned_lora(plan) : "", planned_layout(plan), after("network ", network)}),
       .fits = plan.required("fits", plan.boolean("fits")),
       .trains_differently = trains_differently,
       .needs_other_stack = plan.boolean("needs_other_stack") == true,
       .peak_bytes = memory.not_negative("peak_bytes"),
       .available_bytes = memory.not_negative("available_bytes"),
       .tokens_per_s = projection.positive("tokens_per_sec"),
       .interval = low && high ? scaled(Interval{*low, *high}, static_cast<double>(devices)) : std::nullopt,
       .mfu = projection.not_negative("mfu"),
       .waiting_share = projection.not_negative("communication_share")});
  std::ranges::move(projection.texts("assumptions"), std::back_inserter(file.assumptions));
  std::ranges::move(projection.texts("warnings"), std::back_inserter(file.warnings));
}

}  // namespace

PlanFile read_plan(const Fields& plan, const std::string& name) {
  if (plan.text("schema") != kPlanSchema)
    plan.refuse("schema", fmt::format("this version reads {}", kPlanSchema));
  const Fields workload = plan.part("workload");
  const std::string model = plan.required("model", plan.text("model"));
  const std::string path = model.substr(0, model.rfind(" (slice: "));
  const std::optional<int64_t> length = planned_count(workload, "seq_len");
  PlanFile file{.name = name,
                .job = short_names({path}).at(path) + model.substr(path.size()) +
                       (length ? fmt::format(" at {} tokens", *length) : "") +
                       after(" with ", planned_lora(plan)),
                .too_small = plan.texts("too_small"),
                .warnings = plan.texts("warnings")};
  // A search repeats its best row at the top.
  if (plan.array("candidates") == nullptr) add_setup(plan, false, file);
  for (const Fields& row : plan.objects("candidates")) add_setup(row, false, file);
  for (const Fields& row : plan.objects("alternatives"))
    add_setup(row, method_of(row) != method_of(plan), file);
  for (std::string& devices : file.too_small) {
    if (const size_t cross = devices.find(" x "); cross != std::string::npos)
      devices = devices.substr(0, cross) + " × " + accelerator_text(devices.substr(cross + 3));
  }
  std::ranges::move(plan.texts("notes"), std::back_inserter(file.warnings));
  const Fields claim = plan.part("claim");
  if (claim.boolean("possible") == false)
    file.warnings.push_back(
        fmt::format("the claim of {} samples/s per accelerator is impossible: it needs {} times the peak",
                    if_known(claim.number("samples_per_sec_per_accelerator"), human_rate),
                    significant(claim.number("share_of_peak").value_or(NAN), 3)));
  return file;
}

}  // namespace accelbench::report
