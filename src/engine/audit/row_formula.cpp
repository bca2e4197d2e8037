#include "engine/audit/row_formula.hpp"

#include <list>
#include <mutex>

namespace accelbench::audit {
namespace {

/// A GPU's approximate exp, rsqrt and division may be a few units worse than the bounds assume.
constexpr double kArithmeticSlack = 16;

void store(const Bounded* exact, int64_t row, const Sampled& expected) {
  const auto variance = [exact](int64_t i) {
    const double deviation = kArithmeticSlack / 2 * exact[i].error;
    return deviation * deviation;
  };
  expected.set_row(row, [exact](int64_t i) { return exact[i].value; }, variance);
}

std::vector<Tensor> matrices_of(std::vector<Tensor> tensors) {
  for (Tensor& tensor : tensors) tensor = as_matrix(tensor);
  return tensors;
}

}  // namespace

Checks check_rows(const std::vector<Tensor>& inputs, const std::vector<Output>& outputs,
                  const RowFormula& formula, int64_t widest_group) {
  std::vector<std::optional<Sampled>> expected(outputs.size());
  std::vector<std::vector<Bounded>> empty(outputs.size());
  Checks checks;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto& [name, direction, tensor, is_exact] = outputs[i];
    if (!tensor.defined()) continue;
    const int64_t columns = as_matrix(tensor).size(1);
    empty[i].resize(columns);
    expected[i].emplace(Sampling::of(tensor.numel() / columns, columns, widest_group));
    checks.push_back({name, direction,
                      [result = tensor, sums = *expected[i],
                       tolerance = Tolerance::of_rounding(is_exact ? at::kDouble : tensor.scalar_type())] {
                        return score(as_matrix(result), sums, tolerance);
                      }});
  }
  for_each_row(matrices_of(inputs), [&] {
    return [&, scratch = empty](int64_t row, const Rows& values) mutable {
      formula(row, values, {scratch.begin(), scratch.end()});
      for (size_t i = 0; i < expected.size(); ++i) {
        if (expected[i]) store(scratch[i].data(), row, *expected[i]);
      }
    };
  });
  return checks;
}

std::vector<Tensor> flat_rows(const Tensor& flat) {
  const int64_t whole = flat.numel() / kFlatColumns * kFlatColumns;
  std::vector<Tensor> parts;
  if (whole > 0) parts.push_back(flat.view(-1).slice(0, 0, whole).view({-1, kFlatColumns}));
  if (whole < flat.numel()) parts.push_back(flat.view(-1).slice(0, whole).unsqueeze(0));
  return parts;
}

Checks check_flat(const std::vector<Tensor>& inputs, const std::vector<Output>& outputs,
                  const RowFormula& formula) {
  Checks checks;
  int64_t first = 0;
  for (size_t part = 0; first < inputs.front().numel(); ++part) {
    std::vector<Tensor> own_inputs = inputs;
    std::vector<Output> own_outputs = outputs;
    for (Tensor& input : own_inputs) input = flat_rows(input)[part];
    for (Output& output : own_outputs) {
      if (output.tensor.defined()) output.tensor = flat_rows(output.tensor)[part];
    }
    const auto by_element = [&](int64_t row, const Rows& in, const ResultRows& out) {
      formula(first + row * kFlatColumns, in, out);
    };
    for (const Check& check : check_rows(own_inputs, own_outputs, by_element, kWidestGroup)) {
      checks.push_back({check.tensor, check.direction, [check, first] {
                          const Score found = check.score();
                          return Score{found.value, first + found.element};
                        }});
    }
    first += own_inputs.front().numel();
  }
  return checks;
}

Checks check_sums(const std::vector<Tensor>& inputs, const Output& output, const AddTerms& add) {
  std::mutex mutex;
  std::list<std::vector<Sum>> parts;
  for_each_row(matrices_of(inputs), [&] {
    const std::lock_guard lock(mutex);
    return
        [&add, &sums = parts.emplace_back(output.tensor.numel())](int64_t, const Rows& in) { add(in, sums); };
  });
  const Tensor result = output.tensor.view({1, -1});
  return check_rows({result}, {{output.name, output.direction, result}},
                    [&](int64_t, const Rows& before, const ResultRows& out) {
                      for (size_t i = 0; i < out[0].size(); ++i) {
                        Sum sum;
                        for (const std::vector<Sum>& part : parts) sum += part[i];
                        out[0][i] = sum.total() + before[0][i];
                      }
                    });
}

std::vector<double> values_of(const Tensor& x) {
  if (!x.defined()) return {};
  std::vector<double> values(x.numel());
  HostMatrix(x.reshape({1, -1})).read(0, values);
  return values;
}

}  // namespace accelbench::audit
