#include "engine/audit/reproducer.hpp"

#include <ATen/ops/cat.h>
#include <c10/core/ScalarType.h>

#include <set>

#include "data/safetensors.hpp"
#include "engine/audit/checks.hpp"
#include "util/mustache.hpp"
#include "util/output_file.hpp"

namespace accelbench::audit {
namespace {

constexpr int64_t kMostElements = int64_t{1} << 24;
constexpr const char* kResult = "recorded";

struct Range {
  int64_t first = 0;
  int64_t end = INT64_MAX;
};

/// The tile of this size that holds `at`.
Range around(int64_t at, int64_t size) { return {at / size * size, (at / size + 1) * size}; }

/// An operand, and the ranges of its first dimensions that are kept.
struct Excerpt {
  std::string name;
  Tensor whole;
  std::vector<Range> ranges;

  Tensor part() const {
    Tensor kept = whole;
    for (int64_t dim = 0; const Range& range : ranges) kept = kept.slice(dim++, range.first, range.end);
    return kept;
  }
};

/// As PyTorch names it.
std::string dtype_name(const Tensor& x) { return std::string(c10::getDtypeNames(x.scalar_type()).first); }

struct Case {
  std::string formula;
  std::vector<Excerpt> excerpts;
  Json constants = Json::object();
};

Case gemm_case(const Product& product, int64_t element) {
  const Range rows = around(element / product.out.size(1), 32);
  const Range columns = around(element % product.out.size(1), kSignPeriod);
  return {
      "gemm",
      {{kResult, product.out, {rows, columns}},
       {"a", product.a, {rows}},
       {"b", product.b, {{}, columns}},
       {"start", product.start.defined() ? product.start.expand_as(product.out) : Tensor(), {rows, columns}}},
      {{"scale", product.scale}, {"fast_accum", product.may_round_sums}}};
}

/// One sequence, and one K/V head with its query heads.
Case attention_case(const Attention& op, const Tensor& d_out, const Tensor& result,
                    const recorded::AuditFailure& failure) {
  const std::vector<int64_t>& index = failure.index;
  const bool is_output = failure.tensor == "out";
  const int64_t per_kv_head = op.q.size(2) / op.k.size(2);
  const bool has_query_heads = is_output || failure.tensor == "dq";
  const int64_t head = is_output ? index[1] / op.q.size(3) : index[2];
  const Range sample = around(is_output ? index[0] / op.q.size(1) : index[0], 1);
  Range tokens;
  if (op.is_ragged()) {
    const auto end = std::ranges::upper_bound(op.sequences.starts, index[is_output ? 0 : 1]);
    tokens = {*(end - 1), *end};
  }
  const int64_t kv_head = has_query_heads ? head / per_kv_head : head;
  const std::vector<Range> of_queries{sample, tokens, around(kv_head * per_kv_head, per_kv_head)};
  const std::vector<Range> of_keys{sample, tokens, around(kv_head, 1)};
  return {
      "attention",
      {{kResult, is_output ? result.reshape(op.q.sizes()) : result, has_query_heads ? of_queries : of_keys},
       {"q", op.q, of_queries},
       {"k", op.k, of_keys},
       {"v", op.v, of_keys},
       {"d_out", d_out.defined() ? d_out.reshape(op.q.sizes()) : d_out, of_queries}},
      {{"window", op.window}, {"starts", op.sequences.starts}}};
}

Json constants_of(const Op& op) {
  if (const auto* norm = std::get_if<RmsNorm>(&op))
    return {{"epsilon", norm->epsilon}, {"weight_offset", norm->weight_offset}};
  if (const auto* norm = std::get_if<RmsNormBackward>(&op)) return {{"weight_offset", norm->weight_offset}};
  if (const auto* gated = std::get_if<Swiglu>(&op))
    return {{"is_gelu", gated->activation != Activation::silu}};
  if (const auto* gated = std::get_if<SwigluBackward>(&op))
    return {{"is_gelu", gated->activation != Activation::silu}};
  if (const auto* route = std::get_if<Route>(&op))
    return {{"top_k", route->picks.size(1)},
            {"normalises", route->normalises},
            {"is_balanced", route->is_balanced}};
  if (const auto* route = std::get_if<RouteBackward>(&op)) return {{"normalises", route->normalises}};
  if (const auto* scale = std::get_if<Scale>(&op)) return {{"factor", scale->factor}};
  if (const auto* adam = std::get_if<AdamW>(&op)) {
    const auto [beta1, beta2, epsilon] = adam->constants;
    return {{"beta1", beta1}, {"beta2", beta2}, {"epsilon", epsilon}};
  }
  if (const auto* rope = std::get_if<Rope>(&op)) return {{"inverse", rope->inverse}};
  if (const auto* lookup = std::get_if<EmbeddingBackward>(&op)) return {{"padding_id", lookup->padding_id}};
  if (const auto* fp8 = std::get_if<Quantise>(&op))
    return {{"format", dtype_name(fp8->plain.defined() ? fp8->plain : fp8->transposed)}};
  return Json::object();
}

/// Some rows of each operand that has the result's, and the others whole.
Case kernel_case(Op& op, const Tensor& result, const recorded::AuditFailure& failure) {
  const std::set<std::string> of_all_rows{"weight_grad", "bias_grad", "total",     "table_grad",
                                          "scale",       "plain",     "transposed"};
  const std::set<std::string> constant{"cos", "sin", "table", "factors", "clip", "grad_scale"};
  std::vector<Range> rows;
  const std::set<std::string> moving_rows{"sort_picks", "dispatch", "combine", "route_backward"};
  if (!of_all_rows.contains(failure.tensor) && !moving_rows.contains(failure.kernel))
    rows = {
        around(failure.index[0], result.dim() == 1 && failure.kernel != "cross_entropy" ? kFlatColumns : 8)};
  const bool is_norm = std::holds_alternative<RmsNorm>(op) || std::holds_alternative<RmsNormBackward>(op);
  Case made{is_norm ? (failure.direction == Direction::forward ? "rms_norm" : "rms_norm_backward")
            : failure.kernel == "rope_backward" ? "rope"
            : failure.kernel == "gemm"          ? "bias"
                                                : failure.kernel,
            {{kResult, result, rows}},
            constants_of(op)};
  made.constants["first_row"] = rows.empty() ? 0 : rows.front().first;
  for (const Operand& operand : operands_of(op)) {
    const std::string name = operand.name;
    const bool is_unused = made.formula == "bias" && name != "dy" && name != "bias_grad";
    if (operand.access == Access::write || name == "source" || is_unused) continue;
    const bool is_whole = constant.contains(name) || (is_norm && name.starts_with("weight"));
    made.excerpts.push_back({name, *operand.tensor, is_whole ? std::vector<Range>() : rows});
  }
  if (const auto* rope = std::get_if<Rope>(&op); rope != nullptr && !rope->sources.empty())
    made.excerpts.push_back({"x", at::cat(rope->sources, 1), rows});
  return made;
}

Case case_of(Op& op, const recorded::AuditFailure& failure) {
  for (const Product& product : products_of(op)) {
    if (product.tensor != failure.tensor) continue;
    const std::vector<int64_t>& index = failure.index;
    const int64_t row = index.size() == 3 ? index[0] * product.out.size(0) + index[1] : index[0];
    const int64_t element = row * product.out.size(1) + index.back() - product.first_element;
    if (element < product.out.numel()) return gemm_case(product, element);
  }
  const Operands operands = operands_of(op);
  const auto found = std::ranges::find(operands, failure.tensor, &Operand::name);
  const auto* forward = std::get_if<Attention>(&op);
  // Before attention has run, it may have no output.
  const Tensor result = found != operands.end() ? *found->tensor : forward->q;
  if (forward != nullptr) return attention_case(*forward, {}, result, failure);
  if (const auto* backward = std::get_if<AttentionBackward>(&op))
    return attention_case(*backward, backward->d_out, result, failure);
  return kernel_case(op, result, failure);
}

void take(Reproducer& reproducer, const Case& found, bool takes_result) {
  int64_t elements = 0;
  for (const Excerpt& excerpt : found.excerpts)
    elements += excerpt.whole.defined() ? excerpt.part().numel() : 0;
  for (const Excerpt& excerpt : found.excerpts) {
    if (!excerpt.whole.defined() || (excerpt.name == kResult) != takes_result) continue;
    std::vector<int64_t> offset(excerpt.whole.dim());
    std::ranges::transform(excerpt.ranges, offset.begin(), &Range::first);
    reproducer.operands[excerpt.name] = {{"dtype", dtype_name(excerpt.whole)},
                                         {"shape", excerpt.whole.sizes().vec()},
                                         {"strides", excerpt.whole.strides().vec()},
                                         {"offset", offset}};
    if (elements > kMostElements) continue;
    reproducer.parts[excerpt.name] =
        on_host(excerpt.whole.dim() == 0 ? excerpt.whole.view(1) : excerpt.part())
            .to(at::kFloat, false, /*copy=*/true)
            .contiguous();
  }
}

void save_parts(const std::filesystem::path& path, const std::map<std::string, Tensor>& parts) {
  std::vector<TensorSpec> tensors;
  tensors.reserve(parts.size());
  for (const auto& [name, part] : parts) tensors.push_back({.name = name, .shape = part.sizes().vec()});
  AtomicFile file(path);
  file.write(safetensors_header(tensors, "F32"));
  for (const auto& [name, part] : parts)
    file.write({static_cast<const char*>(part.const_data_ptr()), part.nbytes()});
  file.commit();
}

}  // namespace

Reproducer::Reproducer(Op& op, const recorded::AuditFailure& found) : failure(found) {
  const Case made = case_of(op, failure);
  formula = made.formula;
  constants = made.constants;
  take(*this, made, /*takes_result=*/true);
}

void Reproducer::take_inputs(Op& op) { take(*this, case_of(op, failure), /*takes_result=*/false); }

void save_reproducer(const std::filesystem::path& folder, Json setup,
                     const std::optional<Reproducer>& reproducer) {
  std::filesystem::create_directories(folder);
  for (const char* name : {"case.json", "operands.safetensors", "reproduce.py"}) move_aside(folder / name);
  if (reproducer) setup.update({{"constants", reproducer->constants}, {"operands", reproducer->operands}});
  write_file(folder / "case.json", dump_json(setup));
  if (!reproducer || reproducer->parts.empty()) return;
  save_parts(folder / "operands.safetensors", reproducer->parts);
  if (reproducer->formula == "fill_weights") return;
  const bool is_library = reproducer->formula == "gemm" || reproducer->formula == "attention";
  write_file(folder / "reproduce.py",
             render_template("src/engine/audit/templates/reproduce.mustache",
                             {{reproducer->formula, true},
                              {"is_library", is_library},
                              {"is_gated", reproducer->formula.starts_with("swiglu")}}));
}

}  // namespace accelbench::audit
