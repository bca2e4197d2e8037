// The kernels that take token ids: the loss and the embedding's gradient.
#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "tests/kernels/kernel_test.hpp"

namespace accelbench::kernels::testing {
namespace {

/// The last column, the first, none, and then any.
std::vector<int64_t> draw_targets(TestCase& test, int64_t tokens, int64_t vocab) {
  const Values any = test.uniform(0, static_cast<double>(vocab));
  std::vector<int64_t> targets{vocab - 1, 0, kNoTarget};
  for (int64_t token = 3; token < tokens; ++token) targets.push_back(static_cast<int64_t>(any(token)));
  targets.resize(tokens);
  return targets;
}

Values draw_logits(TestCase& test, const std::vector<int64_t>& targets, int64_t vocab, bool extreme) {
  if (!extreme) return test.uniform(-6, 6);
  return [&targets, vocab, values = test.uniform(-150, 150)](int64_t i) {
    const int64_t token = i / vocab;
    const bool masked = i % vocab < vocab / 3 && i % vocab != targets[token];
    return masked ? -std::numeric_limits<double>::infinity() : values(i) + (token % 2 == 0 ? -1000 : 1000);
  };
}

/// Half the tokens share one id, which makes a long run.
std::vector<int64_t> draw_ids(TestCase& test, int64_t tokens, int64_t vocab) {
  const Values any = test.uniform(0, 2 * static_cast<double>(vocab));
  std::vector<int64_t> ids(tokens);
  for (int64_t token = 0; token < tokens; ++token)
    ids[token] = std::min(static_cast<int64_t>(any(token)), vocab - 1);
  return ids;
}

/// `extreme` logits are far from zero and from each other, and some are minus infinity.
Check check_cross_entropy(bool with_gradient, bool extreme) {
  return [=](TestCase& test, const RowShape& shape) {
    const int64_t vocab = shape.dim;
    const std::vector<int64_t> targets = draw_targets(test, shape.tokens, vocab);
    Operand& logits =
        test.input("logits", test.dense(shape.tokens, vocab), draw_logits(test, targets, vocab, extreme));
    const Operand& scale = test.input("grad_scale", {DType::f32, 1, 1}, test.uniform(0.01, 0.02));
    Operand& losses = test.output("losses", {DType::f32, shape.tokens, 1});
    const CrossEntropy op{test.dtype(),
                          shape.tokens,
                          vocab,
                          logits.data(),
                          test.indices("targets", targets).data<int64_t>(),
                          with_gradient ? scale.data<float>() : nullptr,
                          losses.data<float>()};
    test.run([&](Launch where) { test.kernels().cross_entropy(op, where); });

    std::vector<Bounded> powers(vocab);
    for (int64_t token = 0; token < shape.tokens; ++token) {
      const int64_t row = token * vocab;
      if (targets[token] == kNoTarget) {
        losses.expect_exactly(token, 0);
        for (int64_t i = 0; with_gradient && i < vocab; ++i) logits.expect_exactly(row + i, 0);
        continue;
      }
      double peak = -std::numeric_limits<double>::infinity();
      for (int64_t i = 0; i < vocab; ++i) peak = std::max(peak, logits[row + i].value);
      Sum sum;
      for (int64_t i = 0; i < vocab; ++i) sum += powers[i] = exp(logits[row + i] - peak);
      const Bounded total = sum.total();
      losses.expect(token, log(total) - (logits[row + targets[token]] - peak));
      for (int64_t i = 0; with_gradient && i < vocab; ++i) {
        logits.expect(row + i, (powers[i] / total - (i == targets[token] ? 1 : 0)) * scale[0]);
      }
    }
  };
}

/// Ids start at `first_id`. Only the table's rows from there on exist.
Check check_embedding_backward(Gradient gradient, bool with_padding, int64_t first_id = 0) {
  return [=](TestCase& test, const RowShape& shape) {
    const int64_t width = shape.dim;
    const int64_t vocab = shape.tokens / 3 + 2;
    const std::vector<int64_t> ids = draw_ids(test, shape.tokens, vocab);
    std::vector<int64_t> positions(shape.tokens);
    std::iota(positions.begin(), positions.end(), 0);
    std::ranges::sort(positions, {}, [&](int64_t position) { return std::pair(ids[position], position); });
    std::vector<int64_t> sorted_ids(shape.tokens);
    for (int64_t i = 0; i < shape.tokens; ++i) sorted_ids[i] = first_id + ids[positions[i]];
    const int64_t padding_id = with_padding && !ids.empty() ? sorted_ids[shape.tokens / 4] : -1;

    const DType grad_dtype = dtype_of(gradient, test);
    const Operand& dy = test.input("dy", test.dense(shape.tokens, width), test.uniform(-1, 1));
    Operand& table = test.input("table_grad", {grad_dtype, vocab, width}, test.uniform(-1, 1));
    char* row_zero = table.data<char>() - first_id * width * (grad_dtype == DType::f32 ? 4 : 2);
    const EmbeddingBackward op{test.dtype(),
                               grad_dtype,
                               shape.tokens,
                               width,
                               dy.data(),
                               test.indices("sorted_ids", sorted_ids).data<int64_t>(),
                               test.indices("positions", positions).data<int64_t>(),
                               padding_id,
                               row_zero};
    test.run([&](Launch where) { test.kernels().embedding_backward(op, where); });

    std::vector<Sum> sums(table.size());
    for (int64_t i = 0; i < dy.size(); ++i) sums[ids[i / width] * width + i % width] += dy[i];
    for (int64_t id = 0; id < vocab; ++id) {
      if (first_id + id == padding_id || std::ranges::find(ids, id) == ids.end()) continue;
      for (int64_t i = id * width; i < (id + 1) * width; ++i) table.expect(i, table[i] + sums[i].total());
    }
  };
}

const Shapes kLogitShapes =
    edges_and(9, {{40, 1, 4096}, {4, 1, 32000}, {4, 1, 50257}, {2, 1, 128256}, {0, 1, 64}});
const Shapes kFewLogitShapes = edges_and(5, {{4, 1, 32001}});
const Shapes kTableShapes =
    edges_and(13, {{1, 1, 64}, {9, 1, 4096}, {5, 1, 8192}, {2048, 1, 40}, {0, 1, 64}});

const KernelTests kTests{

    {"CrossEntropy", {{kLogitShapes, check_cross_entropy(true, false)}}},
    {"CrossEntropyLossAlone", {{kFewLogitShapes, check_cross_entropy(false, false)}}},
    {"CrossEntropyOfExtremeLogits", {{kFewLogitShapes, check_cross_entropy(true, true)}}},
    {"EmbeddingBackward", {{kTableShapes, check_embedding_backward(Gradient::f32, false)}}},
    {"EmbeddingBackwardSkipsPadding",
     {{kTableShapes, check_embedding_backward(Gradient::as_activations, true)}}},
    {"EmbeddingBackwardPast32Bits",
     {{{{13, 1, 256}}, check_embedding_backward(Gradient::f32, true, int64_t{1} << 25)}}},
};

}  // namespace
}  // namespace accelbench::kernels::testing
