// Whether each run's arithmetic was right, and how much of it was checked.
#include "analysis/report/sections.hpp"

namespace accelbench::report {
namespace {

/// Beyond so many runs, those that passed are only counted.
constexpr size_t kMostAuditRows = 24;

Tone audit_tone(const Run* run) {
  return run->result.failed_audit() ? Tone::bad : run->result.audit ? Tone::good : Tone::caution;
}

std::vector<Cell> audit_row(const Run& run) {
  const Cell name{run.name, contains(run.name, run.log.name) ? "" : run.log.name};
  if (!run.result.audit) return {name, {"Not audited", "", Tone::caution}};
  const recorded::Audit& audit = *run.result.audit;
  size_t checks = 0;
  double worst = 0;
  for (const recorded::KernelScore& kernel : audit.kernels) {
    checks += kernel.checks;
    worst = std::max(worst, kernel.worst_score);
  }
  const std::optional<recorded::AuditFailure>& failure = audit.first_failure;
  return {name,
          {audit.has_failed() ? "Fail" : "Pass", after("injected fault ", run.result.injected_fault()),
           audit_tone(&run)},
          {counted(checks, "result"), fmt::format("of {}, in {}", counted(audit.kernels.size(), "kernel"),
                                                  counted(audit.steps.size(), "step"))},
          {audit.has_failed() ? "" : percent(worst, 0)},
          {failure ? fmt::format("Step {}, {}", failure->step, failure->text()) : ""}};
}

}  // namespace

void fill_audits(Section& section, const Inputs& inputs) {
  Runs runs;
  for (const Run& run : inputs.runs) {
    if (run.is_ours()) runs.push_back(&run);
  }
  if (std::ranges::none_of(runs, [](const Run* run) { return run->result.audit.has_value(); })) return;
  std::ranges::stable_sort(runs, std::greater(), audit_tone);
  section.remark(
      "An audit works out a step's operations again in 64-bit arithmetic, and fails any result that is "
      "further "
      "off than rounding allows. It needs no second machine.");
  Grid grid{{{"Run"},
             text_column("Audit"),
             {"Checked"},
             {"Worst error, as a share of its limit"},
             text_column("First failure")}};
  std::map<Tone, size_t> unlisted;
  for (const Run* run : runs) {
    if (grid.rows.size() < kMostAuditRows || run->result.failed_audit()) {
      grid.rows.push_back(audit_row(*run));
    } else {
      ++unlisted[audit_tone(run)];
    }
  }
  section.table(grid);
  if (!unlisted.empty())
    section.remark(fmt::format("Of the other runs, {} passed and {} had no audit.", unlisted[Tone::good],
                               unlisted[Tone::caution]));
  for (const Run* run : runs) {
    for (const std::string& unseen : run->result.unseen)
      section.warning("not seen or checked: " + unseen, run->name);
  }
}

}  // namespace accelbench::report
