#include "engine/audit/auditor.hpp"

#include <c10/util/ScopeExit.h>

#include <cmath>

#include "engine/audit/checks.hpp"
#include "engine/failures.hpp"
#include "util/clock.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// The operand's indices of an element that is counted row by row.
std::vector<int64_t> index_in(Op& op, const std::string& name, int64_t element) {
  const Operands operands = operands_of(op);
  const Tensor& tensor = *std::ranges::find(operands, name, &Operand::name)->tensor;
  const bool is_transposed = name == "transposed";
  const std::vector<int64_t> sizes = (is_transposed ? tensor.t() : tensor).sizes().vec();
  std::vector<int64_t> index(sizes.size());
  for (size_t dim = sizes.size(); dim-- > 0; element /= sizes[dim]) index[dim] = element % sizes[dim];
  if (is_transposed) std::ranges::reverse(index);
  return index;
}

}  // namespace

Auditor::Findings Auditor::check(const std::function<void()>& rehearse, StopRequest is_stop_asked) {
  Findings findings;
  is_stop_asked_ = std::move(is_stop_asked);
  calls_ = micro_batches_ = 0;
  checking_ = &findings;
  const auto ending = c10::make_scope_exit([&] { checking_ = nullptr; });
  rehearse();
  return findings;
}

void Auditor::capture(const std::function<void()>& rehearse, Findings* findings) {
  calls_ = 0;
  capturing_ = findings;
  const auto ending = c10::make_scope_exit([&] { capturing_ = nullptr; });
  rehearse();
}

void Auditor::run(Op& op) {
  ++calls_;
  if (capturing_ != nullptr && calls_ == capturing_->failed_call) capturing_->reproducer->take_inputs(op);
  if (checking_ == nullptr) return inner_.run(op);
  checking_->is_cut_short = checking_->is_cut_short || is_stop_asked_();
  checking_->is_cut_short ? inner_.run(op) : run_checked(op);
}

void Auditor::run_naming_failures(Op& op) {
  try {
    translating_failures([&] { inner_.run(op); });
  } catch (const RunFailed& failure) {
    const std::string kernel = kernel_name(op);
    const bool is_ours = kernels_ == Kernels::fused && !contains(kernel, "gemm") && kernel != "attention" &&
                         !contains(failure.what(), "memory");
    throw KernelFailure(kernel, fmt::format("{} could not run: {}{}", kernel, failure.what(),
                                            is_ours ? ". Run with --kernels reference" : ""));
  }
}

void Auditor::run_checked(Op& op) {
  const OpSite site = site_of(op);
  if (begins_micro_batch(op)) ++micro_batches_;
  // A second micro-batch differs from the first only in adding to the weights' gradients.
  const bool is_repeat =
      micro_batches_ > 1 && site.direction != Direction::update && !std::holds_alternative<FillWeights>(op);
  keep_result_in_place(op);
  double& seconds = checking_->audit.float64_seconds;
  seconds -= monotonic_seconds();
  audit::Checks checks = is_repeat ? audit::Checks() : audit::check_kernel(op);
  for (const audit::Product& product : audit::products_of(op)) {
    if (!is_repeat || product.direction == Direction::weight_gradient)
      checks.push_back(check_product(product));
  }
  seconds += monotonic_seconds();
  run_naming_failures(op);
  seconds -= monotonic_seconds();
  for (const audit::Check& check : checks) {
    const audit::Score score = check.score();
    const bool is_first_failure = score.value > 1 && !checking_->audit.has_failed();
    record({.layer = site.layer == kNoLayer ? std::nullopt : std::optional(site.layer),
            .operation = std::holds_alternative<FillWeights>(op) ? "initialisation" : name_of(site.operation),
            .direction = check.direction,
            .kernel = kernel_name(op),
            .tensor = check.tensor,
            .index = index_in(op, check.tensor, score.element),
            .score = score.value});
    if (is_first_failure) checking_->reproducer.emplace(op, *checking_->audit.first_failure);
  }
  seconds += monotonic_seconds();
}

void Auditor::record(recorded::AuditFailure result) {
  recorded::Audit& audit = checking_->audit;
  const bool has_failed = result.score > 1;
  // Threads sum in any order, so further digits would differ between two runs.
  result.score = std::ceil(result.score * 1000) / 1000;
  audit.add(recorded::KernelScore{result.kernel, 1, result.score});
  if (!has_failed || audit.has_failed()) return;
  audit.verdict = recorded::AuditVerdict::fail;
  audit.first_failure = std::move(result);
  checking_->failed_call = calls_;
}

}  // namespace accelbench
