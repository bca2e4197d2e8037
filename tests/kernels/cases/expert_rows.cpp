// The kernels that order the picks, and move their rows to the experts and back.
#include "tests/kernels/cases/routing.hpp"

namespace accelbench::kernels::testing {
namespace {

/// Each token takes neighbouring experts. Expert 1 gets no token, if the others are enough.
Indices draw_picks(TestCase& test, const RoutingShape& shape) {
  const bool has_idle = shape.top_k < shape.experts;
  const int64_t busy = shape.experts - (has_idle ? 1 : 0);
  const Values any = test.uniform(0, static_cast<double>(busy));
  Indices picks;
  for (int64_t token = 0; token < shape.tokens; ++token) {
    for (int64_t j = 0; j < shape.top_k; ++j) {
      const int64_t expert = (static_cast<int64_t>(any(token)) + j) % busy;
      picks.push_back(has_idle && expert > 0 ? expert + 1 : expert);
    }
    std::sort(picks.end() - shape.top_k, picks.end());
  }
  return picks;
}

/// The roundings of `equal` probabilities all go one way. Those of padding are NaN.
Check check_sort_picks(bool equal) {
  return [=](TestCase& test, const RowShape& shape) {
    const RoutingShape routing = routing_of(shape);
    const auto [tokens, experts, top_k] = routing;
    const Indices picks = draw_picks(test, routing);
    const Indices is_real = real_tokens(tokens);
    const Values any = test.uniform(0, 1);
    const Operand& weights = test.input("weights", {DType::f32, tokens, top_k}, test.uniform(0, 1));
    const Operand& probabilities = test.input("probabilities", {DType::f32, tokens, experts}, [&](int64_t i) {
      return is_real[i / routing.experts] == 0 ? std::nan("") : any(equal ? i % routing.experts : i);
    });
    Operand& rows = test.int32s("rows", tokens, top_k);
    Operand& ends = test.int32s("ends", 1, experts);
    Operand& row_weights = test.output("row_weights", {DType::f32, tokens, top_k});
    Operand& load = test.output("load", {DType::f32, 2, experts});
    const SortPicks op{routing,
                       test.int32s("picks", tokens, top_k, picks).data<int32_t>(),
                       weights.data<float>(),
                       probabilities.data<float>(),
                       test.indices("is_real", is_real).data<int64_t>(),
                       rows.data<int32_t>(),
                       ends.data<int32_t>(),
                       row_weights.data<float>(),
                       load.data<float>()};
    test.run([&](Launch where) { test.kernels().sort_picks(op, where); }, experts);

    const Indices order = ordered_by(tokens * top_k, [&](int64_t pick) { return picks[pick]; });
    int64_t row = 0;
    for (int64_t expert = 0; expert < experts; ++expert) {
      int64_t real_picks = 0;
      for (; row < std::ssize(order) && picks[order[row]] == expert; ++row) {
        rows.expect_exactly(order[row], static_cast<double>(row));
        row_weights.expect_exactly(row, weights[order[row]].value);
        real_picks += is_real[order[row] / top_k];
      }
      Sum sum;
      for (int64_t token = 0; token < tokens; ++token) {
        if (is_real[token] != 0) sum += probabilities[token * experts + expert];
      }
      ends.expect_exactly(expert, static_cast<double>(row));
      load.expect_exactly(expert, static_cast<double>(real_picks));
      load.expect(experts + expert, sum.total());
    }
  };
}

void check_dispatch(TestCase& test, const RowShape& shape) {
  const auto [tokens, top_k, width] = shape;
  const Indices rows = ordered_by(tokens * top_k, test.uniform(0, 1));
  const Operand& x = test.input("x", test.dense(tokens, width), test.uniform(-1, 1));
  Operand& y = test.output("y", test.dense(tokens * top_k, width));
  const Dispatch op{test.dtype(), tokens,   top_k,
                    width,        x.data(), test.int32s("rows", tokens, top_k, rows).data<int32_t>(),
                    y.data()};
  test.run([&](Launch where) { test.kernels().dispatch(op, where); });

  for (int64_t pick = 0; pick < tokens * top_k; ++pick) {
    for (int64_t i = 0; i < width; ++i)
      y.expect_exactly(rows[pick] * width + i, x[pick / top_k * width + i].value);
  }
}

Check check_combine(bool accumulates) {
  return [=](TestCase& test, const RowShape& shape) {
    const auto [tokens, top_k, width] = shape;
    const Indices rows = ordered_by(tokens * top_k, test.uniform(0, 1));
    const Operand& x = test.input("x", test.dense(tokens * top_k, width), test.uniform(-1, 1));
    Operand& y = accumulates ? test.input("y", test.dense(tokens, width), test.uniform(-1, 1))
                             : test.output("y", test.dense(tokens, width));
    const Combine op{test.dtype(), tokens,     top_k,
                     width,        x.data(),   test.int32s("rows", tokens, top_k, rows).data<int32_t>(),
                     y.data(),     accumulates};
    test.run([&](Launch where) { test.kernels().combine(op, where); });

    for (int64_t i = 0; i < y.size(); ++i) {
      Sum sum;
      if (accumulates) sum += y[i];
      for (int64_t j = 0; j < top_k; ++j) sum += x[rows[i / width * top_k + j] * width + i % width];
      y.expect(i, sum.total());
    }
  };
}

// Usual routers; odd ones; every expert picked; several parts; several tokens in a run; nothing at all.
const Shapes kPickShapes = {{20, 2, 8},  {300, 8, 128},   {5, 1, 1},      {1100, 3, 7}, {70, 4, 60},
                            {9, 33, 33}, {3, 1024, 1024}, {530, 2, 1000}, {0, 2, 8}};
const Shapes kRowShapes = {{5, 2, 64},   {5, 1, 1},    {5, 3, 31},   {5, 4, 33}, {5, 5, 72},
                           {3, 8, 2056}, {2, 9, 4096}, {300, 2, 40}, {0, 2, 64}};

const KernelTests kTests{
    {"SortPicks", {{kPickShapes, check_sort_picks(false)}}},
    {"SortPicksSumsLongColumns", {{{{20, 1, 4}, {40000, 2, 4}}, check_sort_picks(true)}}},
    {"Dispatch", {{kRowShapes, check_dispatch}}},
    {"Combine", {{kRowShapes, check_combine(false)}, {kRowShapes, check_combine(true)}}},
};

}  // namespace
}  // namespace accelbench::kernels::testing
