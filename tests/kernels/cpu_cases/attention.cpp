// In bf16, attention may round its weights and their gradients to bf16 before it multiplies by them, as a
// GPU's does.
#include <limits>
#include <numbers>

#include "tests/kernels/cpu_cases/cpu_kernel_test.hpp"

namespace accelbench::kernels::testing {
namespace {

/// A shape is [batch * seq_len, heads, head_dim].
struct AttentionSetting {
  int64_t batch;
  int64_t group;  ///< query heads for each key/value head
  int64_t window;
  double reach = 2;           ///< of queries and keys
  std::vector<int64_t> cuts;  ///< where further sequences start, as far as there are tokens
};

/// A masked position has a weight of zero, through which a NaN may spread further than it must.
void expect_of_attention(const TestCase& test, Operand& operand, int64_t index, Bounded expected) {
  if (test.has_nan() && std::isnan(operand.result(index)) && !std::isnan(expected.value))
    return operand.ignore(index);
  operand.expect(index, expected);
}

/// The softmax of one query. `query` and `keys` are the indices at which rows start.
struct Softmax {
  int64_t query;
  int64_t sum_index;
  std::vector<int64_t> keys;
  std::vector<Bounded> weights;
  Bounded log_sum;
};

std::vector<int64_t> starts_of(const AttentionSetting& setting, int64_t tokens) {
  std::vector<int64_t> starts;
  for (int64_t row = 0; row <= setting.batch; ++row) starts.push_back(row * tokens / setting.batch);
  for (const int64_t cut : setting.cuts) starts.push_back(std::min(cut, tokens));
  std::ranges::sort(starts);
  return starts;
}

struct Problem {
  TestCase& test;
  AttentionSetting setting;
  RowShape shape;
  std::vector<int64_t> starts = starts_of(setting, shape.tokens);
  RowShape kv_shape{shape.tokens, shape.heads / setting.group, shape.dim};
  Bounded scale = 1 / sqrt(Bounded(static_cast<double>(shape.dim)));
  const Operand& q = test.input("q", test.strided(shape), test.uniform(-setting.reach, setting.reach));
  const Operand& k = test.input("k", test.strided(kv_shape), test.uniform(-setting.reach, setting.reach));
  const Operand& v = test.input("v", test.strided(kv_shape), test.uniform(-1, 1));
  Operand& out = test.output("out", test.strided(shape));
  Operand& log2_sums = test.output("log2_sums", {DType::f32, shape.heads, shape.tokens});

  Attention op() const {
    return {test.dtype(), std::ssize(starts) - 1, starts.data(), shape.heads, kv_shape.heads,
            shape.dim,    setting.window,         q.rows(),      k.rows(),    v.rows(),
            out.rows(),   log2_sums.data<float>()};
  }

  Bounded dot(const Operand& a, int64_t a_row, const Operand& b, int64_t b_row) const {
    Sum sum;
    for (int64_t i = 0; i < shape.dim; ++i) sum += a[a_row + i] * b[b_row + i];
    return sum.total();
  }

  /// `row` counts heads within tokens.
  Softmax softmax(int64_t row) const {
    const int64_t token = row / shape.heads;
    const int64_t head = row % shape.heads;
    const int64_t position = token - *(std::ranges::upper_bound(starts, token) - 1);
    Softmax result{row * shape.dim, head * shape.tokens + token};
    double peak = -HUGE_VAL;
    for (int64_t back = 0; back <= position && back < setting.window; ++back) {
      result.keys.push_back(((token - back) * kv_shape.heads + head / setting.group) * shape.dim);
      result.weights.push_back(dot(q, result.query, k, result.keys.back()) * scale);
      peak = std::max(peak, result.weights.back().value);
    }
    Sum sum;
    for (const Bounded& score : result.weights) sum += exp(score - peak);
    result.log_sum = log(sum.total()) + peak;
    for (Bounded& weight : result.weights) weight = exp(weight - result.log_sum);
    return result;
  }

  Bounded output(const Softmax& row, int64_t feature) const {
    Sum sum;
    for (size_t j = 0; j < row.keys.size(); ++j)
      sum += stored_as(test.dtype(), row.weights[j]) * v[row.keys[j] + feature];
    return sum.total();
  }
};

/// Sets `out` and `log2_sums` as a right forward pass would.
std::vector<Softmax> prepare_backward(const Problem& problem) {
  std::vector<Softmax> rows;
  for (int64_t index = 0; index < problem.log2_sums.size(); ++index) {
    const Softmax& row = rows.emplace_back(problem.softmax(index));
    problem.log2_sums.set(row.sum_index, row.log_sum.value * std::numbers::log2e);
    for (int64_t i = 0; i < problem.shape.dim; ++i)
      problem.out.set(row.query + i, problem.output(row, i).value);
  }
  return rows;
}

Check check_attention_forward(const AttentionSetting& setting) {
  return [=](TestCase& test, const RowShape& shape) {
    const Problem problem{test, setting, shape};
    test.run([&](Launch) { cpu_kernels(test).attention_forward(problem.op()); });

    for (int64_t index = 0; index < problem.log2_sums.size(); ++index) {
      const Softmax row = problem.softmax(index);
      problem.log2_sums.expect(row.sum_index, row.log_sum * std::numbers::log2e);
      for (int64_t i = 0; i < shape.dim; ++i)
        expect_of_attention(test, problem.out, row.query + i, problem.output(row, i));
    }
  };
}

Check check_attention_backward(const AttentionSetting& setting, int threads) {
  return [=](TestCase& test, const RowShape& shape) {
    const Problem problem{test, setting, shape};
    const std::vector<Softmax> rows = prepare_backward(problem);
    const Operand& d_out = test.input("d_out", test.strided(shape), test.uniform(-1, 1));
    Operand& dq = test.output("dq", test.strided(shape));
    Operand& dk = test.output("dk", test.strided(problem.kv_shape));
    Operand& dv = test.output("dv", test.strided(problem.kv_shape));
    test.run([&](Launch) {
      set_cpu_threads(threads);
      cpu_kernels(test).attention_backward(problem.op(), {d_out.rows(), dq.rows(), dk.rows(), dv.rows()});
    });

    std::vector<Sum> dq_sums(dq.size());
    std::vector<Sum> dk_sums(dk.size());
    std::vector<Sum> dv_sums(dv.size());
    for (const Softmax& row : rows) {
      const Bounded mean_weight_grad = problem.dot(d_out, row.query, problem.out, row.query);
      for (size_t j = 0; j < row.keys.size(); ++j) {
        const int64_t key = row.keys[j];
        const Bounded centred = problem.dot(d_out, row.query, problem.v, key) - mean_weight_grad;
        const Bounded score_grad = stored_as(test.dtype(), row.weights[j] * centred * problem.scale);
        const Bounded weight = stored_as(test.dtype(), row.weights[j]);
        for (int64_t i = 0; i < shape.dim; ++i) {
          dq_sums[row.query + i] += score_grad * problem.k[key + i];
          dk_sums[key + i] += score_grad * problem.q[row.query + i];
          dv_sums[key + i] += weight * d_out[row.query + i];
        }
      }
    }
    for (int64_t i = 0; i < dq.size(); ++i) expect_of_attention(test, dq, i, dq_sums[i].total());
    for (int64_t i = 0; i < dk.size(); ++i) expect_of_attention(test, dk, i, dk_sums[i].total());
    for (int64_t i = 0; i < dv.size(); ++i) expect_of_attention(test, dv, i, dv_sums[i].total());
  };
}

constexpr int64_t kNoWindow = std::numeric_limits<int64_t>::max();

/// The backward pass shares a head's work out by the number of threads.
void add_both_passes(KernelTest& to, const Shapes& shapes, const AttentionSetting& setting, int threads) {
  to.sweeps.push_back({shapes, check_attention_forward(setting)});
  to.sweeps.push_back({shapes, check_attention_backward(setting, threads)});
}

KernelTests attention_tests() {
  const AttentionSetting plain{.batch = 1, .group = 1, .window = kNoWindow};
  Shapes head_sizes{{9, 1, 32}};
  for (const int64_t head_dim : {2, 6, 16, 30, 34, 48, 64, 66, 80, 128, 256})
    head_sizes.push_back({67, 1, head_dim});

  KernelTest lengths{"AttentionAtEveryLength"};
  Shapes shapes{{9, 1, 32}};
  for (const int64_t length : {0, 1, 2, 31, 33, 63, 64, 65, 128, 129, 391}) shapes.push_back({length, 1, 10});
  add_both_passes(lengths, shapes, {.batch = 1, .group = 1, .window = 391}, 3);

  KernelTest groups{"AttentionSharesKeysWithinAGroup"};
  add_both_passes(groups, {{2 * 5, 6, 16}, {2 * 67, 6, 18}}, {.batch = 2, .group = 3, .window = 67}, 3);
  add_both_passes(groups, {{3 * 3, 4, 16}, {3 * 130, 4, 4}}, {.batch = 3, .group = 4, .window = kNoWindow},
                  2);

  KernelTest windows{"AttentionWithinAWindow"};
  for (const int64_t window : {1, 2, 37, 63, 64, 65, 66, 127, 128, 129})
    add_both_passes(windows, {{5, 2, 8}, {201, 2, 4}}, {.batch = 1, .group = 2, .window = window}, 2);

  KernelTest ragged{"AttentionStaysWithinRaggedSequences"};
  for (const int64_t window : {kNoWindow, int64_t{70}}) {
    add_both_passes(ragged, {{9, 4, 8}, {400, 4, 6}},
                    {.batch = 1, .group = 2, .window = window, .cuts = {1, 4, 4, 68, 133, 380}},
                    window == 70 ? 2 : 5);
  }

  KernelTest extreme{"AttentionOfScoresThatWouldOverflow"};
  add_both_passes(extreme, {{9, 1, 16}, {150, 1, 16}}, {.batch = 1, .group = 1, .window = 100, .reach = 14},
                  2);

  return {{"AttentionForward", {{head_sizes, check_attention_forward(plain)}}},
          {"AttentionBackward", {{head_sizes, check_attention_backward(plain, 1)}}},
          lengths,
          groups,
          windows,
          ragged,
          extreme};
}

const KernelTests kTests = attention_tests();

}  // namespace
}  // namespace accelbench::kernels::testing
