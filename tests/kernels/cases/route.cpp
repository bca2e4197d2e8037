#include <array>

#include "tests/kernels/cases/routing.hpp"

namespace accelbench::kernels::testing {
namespace {

enum class Logits { usual, tied, far_apart, not_finite };

Values draw_logits(TestCase& test, Logits kind, int64_t experts) {
  return [=, values = test.uniform(-4, 4)](int64_t i) {
    const double value = values(i);
    if (kind == Logits::usual) return value;
    if (kind == Logits::far_apart) return value * 60 - 1000;
    // Rows take turns to have most of their ties above zero, and between the two zeros.
    if (kind == Logits::tied) return i / experts % 2 == 0 ? std::round(value) : std::copysign(0.0, value);
    const std::array odd{-kInfinity, kInfinity, std::copysign(std::nan(""), value)};
    const int64_t turn = i / experts % 5;
    if (turn == 4) return -kInfinity;
    return std::abs(value) < 2 ? value : odd.at(turn < 3 ? turn : i % 3);
  };
}

Check check_route(Logits kind, bool normalises, bool is_balanced = false) {
  return [=](TestCase& test, const RowShape& shape) {
    const auto [tokens, experts, top_k] = routing_of(shape);
    const Operand& logits =
        test.input("logits", test.dense(tokens, experts), draw_logits(test, kind, experts));
    Operand& probabilities = test.output("probabilities", {DType::f32, tokens, experts});
    Operand& picks = test.int32s("picks", tokens, top_k);
    Operand& weights = test.output("weights", {DType::f32, tokens, top_k});
    const Route op{test.dtype(), routing_of(shape),           logits.data(),         normalises,
                   is_balanced,  probabilities.data<float>(), picks.data<int32_t>(), weights.data<float>()};
    test.run([&](Launch where) { test.kernels().route(op, where); });

    std::vector<double> row(experts);
    for (int64_t token = 0; token < tokens; ++token) {
      for (int64_t i = 0; i < experts; ++i) row[i] = logits[token * experts + i].value;
      const std::vector<Bounded> shares = softmax(row);
      for (int64_t i = 0; i < experts; ++i) probabilities.expect(token * experts + i, shares[i]);
      Indices picked = largest_of(row, top_k);
      for (int64_t j = 0; is_balanced && j < top_k; ++j) picked[j] = (token * top_k + j) % experts;
      std::ranges::sort(picked);
      const std::vector<Bounded> expected = weights_of(row, picked, normalises);
      for (int64_t j = 0; j < top_k; ++j) {
        picks.expect_exactly(token * top_k + j, static_cast<double>(picked[j]));
        weights.expect(token * top_k + j, expected[j]);
      }
    }
  };
}

// Usual routers; odd ones; every expert picked; groups of more than a wave; several blocks; nothing at all.
const Shapes kFewShapes = {{10, 2, 8}, {10, 8, 128}, {10, 4, 60}, {10, 3, 33}, {10, 5, 5}, {5, 3, 520}};
const Shapes kShapes = {{10, 2, 8}, {10, 8, 128}, {5, 1, 1},    {5, 2, 7},   {5, 4, 60},
                        {5, 6, 65}, {3, 40, 40},  {2, 9, 1024}, {600, 2, 8}, {0, 2, 8}};

const KernelTests kTests{
    {"Route", {{kShapes, check_route(Logits::usual, false)}, {kShapes, check_route(Logits::usual, true)}}},
    {"RouteBreaksTies", {{kFewShapes, check_route(Logits::tied, true)}}},
    {"RouteOfLogitsThatAreNotFinite",
     {{kFewShapes, check_route(Logits::not_finite, false)},
      {kFewShapes, check_route(Logits::not_finite, true)}}},
    {"RouteBalances",
     {{kFewShapes, check_route(Logits::usual, false, true)},
      {{{10, 3, 8}, {10, 7, 33}, {2, 1024, 1024}}, check_route(Logits::far_apart, true, true)}}},
};

}  // namespace
}  // namespace accelbench::kernels::testing
