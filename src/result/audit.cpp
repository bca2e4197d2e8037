#include "result/audit.hpp"

#include "result/keys.hpp"

namespace accelbench::recorded {

std::string AuditFailure::text() const {
  return fmt::format("{}{}: {} of {} is off by {} times what rounding allows", place().label(),
                     rank > 0 ? fmt::format(", on rank {}", rank) : "", tensor, kernel,
                     significant(score, 3));
}

std::string FirstNan::text() const {
  return fmt::format("the first value that is not finite is at step {}, {}, {}{}", step, module,
                     name_of(direction), rank > 0 ? fmt::format(", on rank {}", rank) : "");
}

std::string Audit::text() const {
  if (has_failed())
    return first_failure ? "the audit failed at " + first_failure->text() : "the audit failed";
  KernelScore all;
  for (const KernelScore& kernel : kernels)
    all = {"", all.checks + kernel.checks, std::max(all.worst_score, kernel.worst_score)};
  return fmt::format("{} results match float64; the worst uses {} of its limit", grouped(all.checks),
                     percent(all.worst_score, 0));
}

void Audit::add(const KernelScore& score) {
  auto known = std::ranges::find(kernels, score.name, &KernelScore::name);
  if (known == kernels.end()) known = kernels.insert(known, {score.name});
  known->checks += score.checks;
  known->worst_score = std::max(known->worst_score, score.worst_score);
}

void Audit::add(const Audit& later) {
  steps.insert(steps.end(), later.steps.begin(), later.steps.end());
  seconds += later.seconds;
  float64_seconds += later.float64_seconds;
  for (const KernelScore& score : later.kernels) add(score);
  if (has_failed()) return;
  verdict = later.verdict;
  first_failure = later.first_failure;
}

Json audit_json(Audit audit) {
  Json json;
  keys(FieldWriter(json), audit);
  return json;
}

Audit read_audit(const Fields& fields) {
  Audit audit;
  keys(FieldReader(fields), audit);
  return audit;
}

}  // namespace accelbench::recorded
