// What `plan` worked out for machines that have not run: a clause, and a section.
#include <set>

#include "analysis/report/plain_words.hpp"
#include "analysis/report/sections.hpp"

namespace accelbench::report {
namespace {

std::vector<Cell> setup_row(const PlannedSetup& setup) {
  // A set-up that does not fit reaches no speed.
  const std::optional<double> rate = setup.fits ? setup.tokens_per_s : std::nullopt;
  return {
      {setup.devices, setup.layout},
      {setup.fits ? "Fits" : "Does not fit", setup.needs_other_stack ? "needs another stack" : "",
       setup.fits ? Tone::good : Tone::bad},
      {if_known(setup.peak_bytes, human_bytes), after("of ", if_known(setup.available_bytes, human_bytes))},
      rate ? figure_cell(*rate, setup.interval, human_rate) : Cell(),
      {rate ? human_rate(1e9 / *rate / 3600) : ""},
      {rate ? if_known(setup.mfu, share_text) : ""},
      {rate ? if_known(setup.waiting_share, share_text) : ""}};
}

void add_planned_job(Section& section, const std::vector<const PlanFile*>& files) {
  section.heading(files.front()->job);
  Grid own{{{"Set-up"},
            text_column("Memory"),
            {"Of each device"},
            {"Projected tokens/s, all devices"},
            {"Hours for a billion tokens"},
            {"MFU"},
            {"Waiting for transfers"}}};
  Grid others = own;
  for (const PlanFile* file : files) {
    if (!file->too_small.empty()) section.callout(Tone::bad, "No layout fits", join(file->too_small));
    for (const PlannedSetup& setup : file->setups)
      (setup.trains_differently ? others : own).rows.push_back(setup_row(setup));
  }
  section.table(own);
  if (!others.rows.empty()) section.remark("These fit in its place, but they train differently.");
  section.table(others);
  for (const PlanFile* file : files) {
    for (const std::string& warning : file->warnings) section.warning(warning, file->name);
  }
}

}  // namespace

std::optional<Finding> plan_finding(const Inputs& inputs) {
  if (inputs.plans.empty()) return std::nullopt;
  const std::string& job = inputs.plans.front().job;
  const PlannedSetup* best = nullptr;
  for (const PlanFile& file : inputs.plans) {
    for (const PlannedSetup& setup : file.setups) {
      if (file.job != job || !setup.fits || setup.trains_differently) continue;
      if (best == nullptr || setup.tokens_per_s > best->tokens_per_s) best = &setup;
    }
  }
  if (best == nullptr)
    return Finding{.tone = Tone::caution,
                   .figure = "Does not fit",
                   .detail = job + ".",
                   .claim = fmt::format("by the plan, {} does not fit", job)};
  const std::string rate = if_known(best->tokens_per_s, human_rate);
  return Finding{.figure = rate.empty() ? "Fits" : rate,
                 .detail = fmt::format("{} on {}: {}.",
                                       rate.empty() ? "By arithmetic," : "Projected tokens/s, not measured,",
                                       best->devices, job),
                 .claim = fmt::format("by the plan, {} fits on {}{}", job, best->devices,
                                      rate.empty() ? "" : fmt::format(", at a projected {} tokens/s", rate))};
}

void fill_plans(Section& section, const Inputs& inputs) {
  if (inputs.plans.empty()) return;
  section.remark(
      "These figures are worked out, and were not measured. MFU is the share of the datasheet's peak that "
      "the model uses.");
  std::set<std::string> jobs;
  std::set<std::string> seen;
  std::vector<std::string> assumptions;
  bool has_other_stack = false;
  for (const PlanFile& plan : inputs.plans) {
    for (const std::string& text : plan.assumptions) {
      if (seen.insert(plain_words(text)).second) assumptions.push_back(text);
    }
    has_other_stack |= std::ranges::any_of(plan.setups, &PlannedSetup::needs_other_stack);
    if (!jobs.insert(plan.job).second) continue;
    std::vector<const PlanFile*> files;
    for (const PlanFile& other : inputs.plans) {
      if (other.job == plan.job) files.push_back(&other);
    }
    add_planned_job(section, files);
  }
  if (has_other_stack)
    section.remark(
        "Another stack is one such as Megatron or torchtitan: accelbench cannot run those layouts.");
  if (!assumptions.empty()) section.heading("What the projections assume");
  section.list(assumptions);
}

}  // namespace accelbench::report
