// Attention, products and add_bf16. In bf16, attention may round its weights and their gradients to bf16
// before it multiplies by them, as a GPU's does.
#include <numbers>

#include "kernels/cpu/cpu_kernels.hpp"
#include "tests/kernels/checks.hpp"

namespace accelbench::kernels::testing {
namespace {

const CpuKernelSet& cpu_kernels(const Trial& trial) {
  return static_cast<const CpuKernelSet&>(trial.kernels());
}

/// A masked position has a weight of zero, through which a NaN may spread further than it must.
void expect_of_attention(const Trial& trial, Operand& operand, int64_t index, Estimate expected) {
  if (trial.has_nan() && std::isnan(operand.result(index)) && !std::isnan(expected.value))
    return operand.ignore(index);
  operand.expect(index, expected);
}

/// The softmax of one query. `query` and `keys` are the indices at which rows start.
struct Softmax {
  int64_t query;
  int64_t sum_index;
  std::vector<int64_t> keys;
  std::vector<Estimate> weights;
  Estimate log_sum;
};

struct Problem {
  Trial& trial;
  AttentionSetting setting;
  RowShape shape;
  int64_t seq_len = shape.tokens / setting.batch;
  RowShape kv_shape{shape.tokens, shape.heads / setting.group, shape.width};
  Estimate scale = 1 / sqrt(Estimate(static_cast<double>(shape.width)));
  const Operand& q = trial.input("q", trial.strided(shape), trial.uniform(-setting.reach, setting.reach));
  const Operand& k = trial.input("k", trial.strided(kv_shape), trial.uniform(-setting.reach, setting.reach));
  const Operand& v = trial.input("v", trial.strided(kv_shape), trial.uniform(-1, 1));
  Operand& out = trial.output("out", trial.strided(shape));
  Operand& log2_sums = trial.output("log2_sums", {DType::f32, setting.batch* shape.heads, seq_len});

  Attention op() const {
    return {trial.dtype(),  setting.batch, seq_len,  shape.heads, kv_shape.heads, shape.width,
            setting.window, q.rows(),      k.rows(), v.rows(),    out.rows(),     log2_sums.data<float>()};
  }

  Estimate dot(const Operand& a, int64_t a_row, const Operand& b, int64_t b_row) const {
    Sum sum;
    for (int64_t i = 0; i < shape.width; ++i) sum += a[a_row + i] * b[b_row + i];
    return sum.total();
  }

  /// `row` counts heads within tokens.
  Softmax softmax(int64_t row) const {
    const int64_t token = row / shape.heads;
    const int64_t head = row % shape.heads;
    const int64_t position = token % seq_len;
    Softmax result{row * shape.width, (token / seq_len * shape.heads + head) * seq_len + position};
    double peak = -HUGE_VAL;
    for (int64_t back = 0; back <= position && back < setting.window; ++back) {
      result.keys.push_back(((token - back) * kv_shape.heads + head / setting.group) * shape.width);
      result.weights.push_back(dot(q, result.query, k, result.keys.back()) * scale);
      peak = std::max(peak, result.weights.back().value);
    }
    Sum sum;
    for (const Estimate& score : result.weights) sum += exp(score - peak);
    result.log_sum = log(sum.total()) + peak;
    for (Estimate& weight : result.weights) weight = exp(weight - result.log_sum);
    return result;
  }

  Estimate output(const Softmax& row, int64_t feature) const {
    Sum sum;
    for (size_t j = 0; j < row.keys.size(); ++j)
      sum += stored_as(trial.dtype(), row.weights[j]) * v[row.keys[j] + feature];
    return sum.total();
  }
};

/// Sets `out` and `log2_sums` as a right forward pass would.
std::vector<Softmax> prepare_backward(const Problem& problem) {
  std::vector<Softmax> rows;
  for (int64_t index = 0; index < problem.log2_sums.size(); ++index) {
    const Softmax& row = rows.emplace_back(problem.softmax(index));
    problem.log2_sums.set(row.sum_index, row.log_sum.value * std::numbers::log2e);
    for (int64_t i = 0; i < problem.shape.width; ++i)
      problem.out.set(row.query + i, problem.output(row, i).value);
  }
  return rows;
}

}  // namespace

Check check_attention_forward(const AttentionSetting& setting) {
  return [=](Trial& trial, const RowShape& shape) {
    const Problem problem{trial, setting, shape};
    trial.run([&](Launch) { cpu_kernels(trial).attention_forward(problem.op()); });

    for (int64_t index = 0; index < problem.log2_sums.size(); ++index) {
      const Softmax row = problem.softmax(index);
      problem.log2_sums.expect(row.sum_index, row.log_sum * std::numbers::log2e);
      for (int64_t i = 0; i < shape.width; ++i)
        expect_of_attention(trial, problem.out, row.query + i, problem.output(row, i));
    }
  };
}

Check check_attention_backward(const AttentionSetting& setting, int threads) {
  return [=](Trial& trial, const RowShape& shape) {
    const Problem problem{trial, setting, shape};
    const std::vector<Softmax> rows = prepare_backward(problem);
    const Operand& d_out = trial.input("d_out", trial.strided(shape), trial.uniform(-1, 1));
    Operand& dq = trial.output("dq", trial.strided(shape));
    Operand& dk = trial.output("dk", trial.strided(problem.kv_shape));
    Operand& dv = trial.output("dv", trial.strided(problem.kv_shape));
    trial.run([&](Launch) {
      set_cpu_threads(threads);
      cpu_kernels(trial).attention_backward(problem.op(), {d_out.rows(), dq.rows(), dk.rows(), dv.rows()});
    });

    std::vector<Sum> dq_sums(dq.size());
    std::vector<Sum> dk_sums(dk.size());
    std::vector<Sum> dv_sums(dv.size());
    for (const Softmax& row : rows) {
      const Estimate mean_weight_grad = problem.dot(d_out, row.query, problem.out, row.query);
      for (size_t j = 0; j < row.keys.size(); ++j) {
        const int64_t key = row.keys[j];
        const Estimate centred = problem.dot(d_out, row.query, problem.v, key) - mean_weight_grad;
        const Estimate score_grad = stored_as(trial.dtype(), row.weights[j] * centred * problem.scale);
        const Estimate weight = stored_as(trial.dtype(), row.weights[j]);
        for (int64_t i = 0; i < shape.width; ++i) {
          dq_sums[row.query + i] += score_grad * problem.k[key + i];
          dk_sums[key + i] += score_grad * problem.q[row.query + i];
          dv_sums[key + i] += weight * d_out[row.query + i];
        }
      }
    }
    for (int64_t i = 0; i < dq.size(); ++i) expect_of_attention(trial, dq, i, dq_sums[i].total());
    for (int64_t i = 0; i < dk.size(); ++i) expect_of_attention(trial, dk, i, dk_sums[i].total());
    for (int64_t i = 0; i < dv.size(); ++i) expect_of_attention(trial, dv, i, dv_sums[i].total());
  };
}

Check check_matrix_product(const ProductSetting& setting) {
  return [=](Trial& trial, const RowShape& shape) {
    const int64_t rows = shape.tokens;
    const int64_t depth = shape.heads;
    const int64_t columns = shape.width;
    const auto operand = [&](const char* name, int64_t height, int64_t width,
                             bool is_transposed) -> const Operand& {
      return trial.input(
          name, {trial.dtype(), is_transposed ? width : height, is_transposed ? height : width, true},
          trial.uniform(-1, 1));
    };
    const Operand& left = operand("left", rows, depth, setting.is_left_transposed);
    const Operand& right = operand("right", depth, columns, setting.is_right_transposed);
    const Operand* bias =
        setting.has_bias ? &trial.input("bias", trial.dense(1, columns), trial.uniform(-1, 1)) : nullptr;
    const Matrix result{dtype_of(setting.out, trial), rows, columns, true};
    Operand& out =
        setting.accumulate ? trial.input("out", result, trial.uniform(-1, 1)) : trial.output("out", result);
    trial.run([&](Launch) {
      cpu_kernels(trial).matrix_product({trial.dtype(),
                                         result.dtype,
                                         rows,
                                         columns,
                                         depth,
                                         {left.data(), left.rows().stride, setting.is_left_transposed},
                                         {right.data(), right.rows().stride, setting.is_right_transposed},
                                         bias != nullptr ? bias->data() : nullptr,
                                         out.rows(),
                                         setting.accumulate});
    });

    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) {
        Sum sum;
        if (bias != nullptr) sum += (*bias)[j];
        if (setting.accumulate) sum += out[i * columns + j];
        for (int64_t k = 0; k < depth; ++k) {
          sum += left[setting.is_left_transposed ? k * rows + i : i * depth + k] *
                 right[setting.is_right_transposed ? j * depth + k : k * columns + j];
        }
        out.expect(i * columns + j, sum.total());
      }
    }
  };
}

Check check_add_bf16() {
  return [](Trial& trial, const RowShape& shape) {
    const Operand& addend = trial.input("addend", {DType::bf16, 1, shape.width}, trial.uniform(-1, 1));
    Operand& total = trial.input("total", {DType::f32, 1, shape.width}, trial.uniform(-1, 1));
    trial.run([&](Launch) { cpu_kernels(trial).add_bf16(shape.width, addend.data(), total.data<float>()); });
    for (int64_t i = 0; i < shape.width; ++i)
      total.expect_exactly(i, rounded_to(DType::f32, total[i].value + addend[i].value));
  };
}

}  // namespace accelbench::kernels::testing
