#include "tests/kernels/cases/routing.hpp"

namespace accelbench::kernels::testing {
namespace {

/// The routing of random logits, with every token's rows joined.
struct Routed {
  std::vector<Bounded> probabilities;
  Indices picks;
  std::vector<Bounded> weights;

  Routed(const RoutingShape& shape, const Values& logits, bool normalises) {
    const auto append = [](auto& all, const auto& more) { all.insert(all.end(), more.begin(), more.end()); };
    std::vector<double> row(shape.experts);
    for (int64_t token = 0; token < shape.tokens; ++token) {
      for (int64_t i = 0; i < shape.experts; ++i) row[i] = logits(token * shape.experts + i);
      const Indices picked = largest_of(row, shape.top_k);
      append(probabilities, softmax(row));
      append(picks, picked);
      append(weights, weights_of(row, picked, normalises));
    }
  }
};

/// Multiplies by the whole Jacobian: in a softmax s, ds[i] / dlogit[e] = s[i] (i == e) - s[i] s[e].
Check check_route_backward(bool normalises, bool with_probability_grad) {
  return [=](TestCase& test, const RowShape& shape) {
    const auto [tokens, experts, top_k] = routing_of(shape);
    const Routed routed(routing_of(shape), test.uniform(-4, 4), normalises);
    const Indices rows = ordered_by(tokens * top_k, test.uniform(0, 1));
    const Indices is_real = real_tokens(tokens);
    const Operand& p = test.input("probabilities", {DType::f32, tokens, experts},
                                  [&](int64_t i) { return routed.probabilities[i].value; });
    const Operand& w = test.input("weights", {DType::f32, tokens, top_k},
                                  [&](int64_t i) { return routed.weights[i].value; });
    const Operand& dw = test.input("row_weight_grads", {DType::f32, tokens, top_k}, test.uniform(-1, 1));
    const Operand& dp = test.input("probability_grad", {DType::f32, 1, experts}, test.uniform(-1, 1));
    Operand& d_logits = test.output("d_logits", test.dense(tokens, experts));
    const RouteBackward op{test.dtype(),
                           routing_of(shape),
                           normalises,
                           p.data<float>(),
                           test.int32s("picks", tokens, top_k, routed.picks).data<int32_t>(),
                           w.data<float>(),
                           test.int32s("rows", tokens, top_k, rows).data<int32_t>(),
                           dw.data<float>(),
                           with_probability_grad ? dp.data<float>() : nullptr,
                           test.indices("is_real", is_real).data<int64_t>(),
                           d_logits.data()};
    test.run([&](Launch where) { test.kernels().route_backward(op, where); });

    std::vector<Bounded> products(experts);
    for (int64_t token = 0; token < tokens; ++token) {
      const int64_t row = token * experts;
      for (int64_t i = 0; i < experts; ++i)
        products[i] = p[row + i] * (with_probability_grad ? dp[i] * static_cast<double>(is_real[token]) : 0);
      const auto picks = routed.picks.begin() + token * top_k;
      for (int64_t e = 0; e < experts; ++e) {
        const Bounded probability = p[row + e];
        Sum grad;
        grad += products[e];
        for (const Bounded& product : products) grad += -product * probability;
        const int64_t own = std::find(picks, picks + top_k, e) - routed.picks.begin();
        const bool is_picked = own < (token + 1) * top_k;
        if (is_picked) grad += dw[rows[own]] * w[own];
        for (int64_t j = token * top_k; (is_picked || !normalises) && j < (token + 1) * top_k; ++j)
          grad += -dw[rows[j]] * w[j] * (normalises ? w[own] : probability);
        d_logits.expect(row + e, grad.total());
      }
    }
  };
}

const Shapes kFewShapes = {{10, 2, 8}, {7, 8, 128}, {10, 3, 33}, {10, 5, 5}};
const Shapes kShapes = {{10, 2, 8},  {7, 8, 128},  {5, 1, 1},   {5, 4, 60},
                        {3, 40, 40}, {1, 9, 1024}, {600, 2, 8}, {0, 2, 8}};

const KernelTests kTests{
    {"RouteBackward",
     {{kShapes, check_route_backward(false, true)}, {kFewShapes, check_route_backward(true, true)}}},
    {"RouteBackwardOfWeightsAlone",
     {{kFewShapes, check_route_backward(false, false)}, {kFewShapes, check_route_backward(true, false)}}},
};

}  // namespace
}  // namespace accelbench::kernels::testing
