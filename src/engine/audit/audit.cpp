#include "engine/audit/audit.hpp"

#include <malloc.h>

#include "util/clock.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// The folder, or nothing if it could not be written, which must not cost the run its result.
std::string save_reproducer(const Auditor::Findings& own, const AuditRequest& request, Warnings& warnings) {
  try {
    Json setup = request.setup;
    setup["failure"] = audit_json(own.audit)["first_failure"];
    setup["failure"].erase("reproducer");
    audit::save_reproducer(request.reproducer, setup, own.reproducer);
    return request.reproducer.string();
  } catch (const std::runtime_error& failure) {
    warnings.add(fmt::format("the audit's reproducer was not saved: {}", failure.what()));
    return "";
  }
}

}  // namespace

std::optional<recorded::Audit> audit_on_ranks(Auditor& auditor, const std::function<void()>& rehearse,
                                              int64_t step, const AuditRequest& request, Ranks& ranks,
                                              Warnings& warnings) {
  const double started_s = monotonic_seconds();
  Auditor::Findings own = auditor.check(rehearse, request.is_stop_asked);
  if (own.audit.first_failure) {
    own.audit.first_failure->step = step;
    own.audit.first_failure->rank = ranks.rank();
  }
  std::vector<Json> all = ranks.exchange(
      {{"audit", audit_json(own.audit)}, {"call", own.failed_call}, {"is_cut_short", own.is_cut_short}});
  std::ranges::stable_sort(all, {}, [](const Json& rank) { return rank["call"].get<int64_t>(); });
  recorded::Audit pooled{.steps = {step}};
  for (const Json& rank : all) {
    recorded::Audit found = recorded::read_audit(Fields(rank["audit"], "the audit"));
    pooled.float64_seconds = std::max(pooled.float64_seconds, std::exchange(found.float64_seconds, 0));
    pooled.add(found);
  }
  const auto is_cut_short = [](const Json& rank) { return rank["is_cut_short"] == true; };
  if (!pooled.has_failed() && std::ranges::any_of(all, is_cut_short)) return std::nullopt;

  if (pooled.has_failed() && !request.reproducer.empty()) {
    const bool is_own = pooled.first_failure->rank == ranks.rank();
    auditor.capture(rehearse, is_own && own.reproducer ? &own : nullptr);
    const std::vector<Json> folders = ranks.exchange(is_own ? save_reproducer(own, request, warnings) : "");
    pooled.first_failure->reproducer = folders[pooled.first_failure->rank];
  }
  // The heap otherwise keeps all that is freed. Later on, a timed step would have to fault its own back in.
  if (step == 0) malloc_trim(0);
  pooled.seconds = monotonic_seconds() - started_s;
  return pooled;
}

}  // namespace accelbench
