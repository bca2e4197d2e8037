#include "analysis/compare/soundness.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "util/text.hpp"

namespace accelbench {
namespace {

struct Flaw {
  int64_t step;
  std::string quantity;
  std::string text;
};

bool is_finite_value(double value) { return std::isfinite(value); }

size_t first_non_finite(std::span<const double> values) {
  return std::ranges::find_if_not(values, is_finite_value) - values.begin();
}

/// The Trainer logs a NaN loss as 0.0. It also rounds to four decimals, so tiny losses may lead to zeros.
size_t first_of_zeros(std::span<const double> losses) {
  constexpr double kTiny = 1e-3;
  constexpr size_t kRecent = 10;
  for (size_t i = 0; i + 1 < losses.size(); ++i) {
    if (losses[i] != 0 || losses[i + 1] != 0 || (i > 0 && losses[i - 1] == 0)) continue;
    const auto recent = losses.first(i).last(std::min(i, kRecent));
    if (std::ranges::none_of(recent, [](double loss) { return loss > 0 && loss <= kTiny; })) return i;
  }
  return losses.size();
}

size_t first_of_lasting_negatives(std::span<const double> losses) {
  size_t first = losses.size();
  while (first > 0 && losses[first - 1] < 0) --first;
  return first == 0 ? losses.size() : first;
}

/// fp16 training skips a step whose gradient overflows, and halves its loss scale. That scale starts too
/// high, at up to 2^32, and is doubled after a thousand good steps or more. A first overflow at another time
/// is a fault.
bool are_skipped_steps(std::span<const double> norms, int64_t first_overflow) {
  constexpr int64_t kSettlingSteps = 10;
  constexpr int64_t kLeastGrowthInterval = 1000;
  constexpr size_t kMostInARow = 32;
  if (first_overflow > kSettlingSteps && first_overflow < kLeastGrowthInterval) return false;
  size_t in_a_row = 0;
  size_t in_all = 0;
  for (const double norm : norms) {
    in_a_row = std::isfinite(norm) ? 0 : in_a_row + 1;
    in_all += in_a_row > 0 ? 1 : 0;
    if (in_a_row > kMostInARow) return false;
  }
  return in_a_row == 0 && 2 * in_all < norms.size();
}

std::vector<Flaw> flaws_of(const RunFile& run, Comparison& comparison) {
  const TrainingLog& log = run.log;
  std::vector<Flaw> flaws;
  const auto note = [&](const Series& series, size_t at, const char* quantity, const std::string& what,
                        std::string_view remark = "") {
    if (at < series.steps.size())
      flaws.push_back(
          {series.steps[at], quantity, fmt::format("{} {} {}{}", what, log.unit, series.steps[at], remark)});
  };
  const auto note_losses = [&](const Series& series, const char* quantity, const std::string& label) {
    note(series, first_non_finite(series.values), quantity, label + " is not finite at");
    note(series, first_of_zeros(series.values), quantity, label + " is exactly 0 from",
         ", which is how the Trainer logs a NaN");
    note(series, first_of_lasting_negatives(series.values), quantity, label + " is negative from");
  };
  note_losses(log.train_loss, "loss", "the loss");
  const Series& norms = log.grad_norm;
  if (const size_t at = first_non_finite(norms.values); at < norms.steps.size()) {
    if ((!run.is_ours() || run.result.precision() == "fp16") &&
        are_skipped_steps(norms.values, norms.steps[at])) {
      comparison.warn(fmt::format(
          "{}: the gradient norm overflows at {} {} and recovers, as when fp16 training skips a step",
          log.name, log.unit, norms.steps[at]));
    } else {
      note(norms, at, "grad_norm", "the gradient norm is not finite at",
           std::ranges::binary_search(log.train_loss.steps, norms.steps[at]) ? ", beside a finite loss" : "");
    }
  }
  note_losses(log.eval_loss, "eval_loss", "the evaluation loss");
  return flaws;
}

std::string first_flaw(const RunFile& run, Comparison& comparison) {
  if (const std::optional<recorded::FirstNan>& nan = run.result.first_nan) {
    comparison.note_divergence(
        {nan->step, nan->direction == Direction::forward ? "loss" : "grad_norm", nan->place()});
    return nan->text();
  }
  if (const std::vector<Flaw> flaws = flaws_of(run, comparison); !flaws.empty()) {
    const Flaw& first = *std::ranges::min_element(flaws, {}, &Flaw::step);
    comparison.note_divergence({first.step, first.quantity});
    return first.text;
  }
  for (const auto& [key, loss] :
       {std::pair("mean_loss", run.result.mean_loss), {"final_loss", run.result.final_loss}}) {
    if (loss && !std::isfinite(*loss)) return fmt::format("{} is not finite", key);
  }
  return run.result.status == recorded::Status::diverged ? "its status is diverged" : "";
}

}  // namespace

void check_audits(const Runs& runs, Comparison& comparison) {
  std::vector<std::string> failures;
  size_t audited = 0;
  for (const RunFile* run : runs) {
    audited += run->result.audit ? 1 : 0;
    if (run->result.failed_audit())
      failures.push_back(fmt::format("in {} {}", run->log.name, run->result.audit->text()));
  }
  if (audited == 0) return;
  comparison.add({"Audit", failures.empty() ? Outcome::pass : Outcome::fail,
                  failures.empty() ? fmt::format("passed in {} of {} runs{}", audited, runs.size(),
                                                 audited < runs.size() ? ", and the others had none" : "")
                                   : join(failures, "; ")});
}

void locate_by_audits(const Runs& runs, Comparison& comparison) {
  for (const RunFile* run : runs) {
    if (!run->result.audit || !run->result.audit->first_failure) continue;
    const recorded::AuditFailure& failure = *run->result.audit->first_failure;
    const std::optional<Divergence>& known = comparison.first_divergence;
    // Only the audit and the isolated fingerprint are sure of the place, and then they agree.
    const bool is_named = known && known->operation == failure.place();
    if (!is_named && (!known || known->step >= failure.step))
      comparison.first_divergence = {failure.step, "audit", failure.place()};
    return;
  }
}

bool check_soundness(const Runs& runs, Comparison& comparison) {
  std::vector<std::string> faults;
  for (const RunFile* run : runs) {
    if (const std::string flaw = first_flaw(*run, comparison); !flaw.empty())
      faults.push_back(fmt::format("in {} {}", run->log.name, flaw));
  }
  comparison.add({"Finite values", faults.empty() ? Outcome::pass : Outcome::fail,
                  faults.empty() ? "no NaN or infinite loss" : join(faults, "; ")});
  return faults.empty();
}

}  // namespace accelbench
