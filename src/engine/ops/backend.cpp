#include "engine/ops/backend.hpp"

namespace accelbench {

namespace {

template <typename AnyOp>
auto* experts_of(AnyOp& op) {
  auto* forward = std::get_if<Linear>(&op);
  auto* backward = std::get_if<LinearBackward>(&op);
  return forward != nullptr ? &forward->experts : backward != nullptr ? &backward->experts : nullptr;
}

}  // namespace

void keep_result_in_place(Op& op) {
  if (ExpertRows* experts = experts_of(op)) experts->may_replace_result = false;
}

OpSite site_of(const Op& op) {
  return std::visit([](const auto& held) { return held.site; }, op);
}

bool begins_micro_batch(const Op& op) {
  return std::holds_alternative<Embedding>(op) && site_of(op).operation == Operation::embedding;
}

std::string profile_name(const Op& op) {
  return std::visit([](const auto& held) { return held.name(); }, op);
}

std::string kernel_name(const Op& op) {
  constexpr std::array kKernels{"embedding",     "embedding_backward",
                                "rms_norm",      "rms_norm_backward",
                                "gemm",          "gemm",
                                "scale",         "rope",
                                "attention",     "attention",
                                "swiglu",        "swiglu_backward",
                                "cross_entropy", "sum_squares",
                                "adamw",         "quantise",
                                "fp8_gemm",      "fill_weights",
                                "route",         "sort_picks",
                                "dispatch",      "combine",
                                "route_backward"};
  static_assert(kKernels.size() == std::variant_size_v<Op>);
  if (const ExpertRows* experts = experts_of(op);
      experts != nullptr && *experts && experts->host_ends.empty())
    return "grouped_gemm";
  const Operation operation = site_of(op).operation;
  if (operation == Operation::q_norm || operation == Operation::k_norm) return "head_norm";
  if (const auto* rope = std::get_if<Rope>(&op); rope != nullptr && rope->inverse) return "rope_backward";
  return kKernels.at(op.index());
}

Operands operands_of(Op& op) {
  Operands operands = std::visit([](auto& held) { return held.operands(); }, op);
  std::erase_if(operands, [](const Operand& operand) { return !operand.tensor->defined(); });
  return operands;
}

double flops_of(const Op& op) {
  const auto declared = [](const auto& held) {
    if constexpr (requires { held.flops(); }) return held.flops();
    return 0.0;
  };
  return std::visit(declared, op);
}

double bytes_of(Op& op) {
  double one_pass = 0;
  for (const Operand& operand : operands_of(op))
    one_pass += bytes_in(*operand.tensor) * (operand.access == Access::update ? 2 : 1);
  const auto declared = [&](const auto& held) {
    if constexpr (requires { held.bytes(); }) return held.bytes();
    return one_pass;
  };
  return std::visit(declared, op);
}

Op with_operands(Op op, const std::function<Tensor(const Tensor&)>& copy) {
  for (const Operand& operand : operands_of(op)) *operand.tensor = copy(*operand.tensor);
  const auto forget = [](auto& held) {
    if constexpr (requires { held.kept; }) held.kept.clear();
  };
  std::visit(forget, op);
  return op;
}

}  // namespace accelbench
