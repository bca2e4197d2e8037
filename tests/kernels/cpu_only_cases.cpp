#include <limits>

#include "tests/kernels/cases.hpp"

namespace accelbench::kernels::testing {
namespace {

constexpr int64_t kNoWindow = std::numeric_limits<int64_t>::max();

/// The backward pass shares a head's work out by the number of threads.
void add_both_passes(Case& to, const Shapes& shapes, const AttentionSetting& setting, int threads) {
  to.sweeps.push_back({shapes, check_attention_forward(setting)});
  to.sweeps.push_back({shapes, check_attention_backward(setting, threads)});
}

std::vector<Case> attention_cases() {
  const AttentionSetting plain{.batch = 1, .group = 1, .window = kNoWindow};
  Shapes head_sizes{{9, 1, 32}};
  for (const int64_t head_dim : {2, 6, 16, 30, 34, 48, 64, 66, 80, 128, 256})
    head_sizes.push_back({67, 1, head_dim});
  const RowShape timed{1024, 2, 64};
  const double flops = 2.0 * 1024 * 1024 * 2 * 64;

  Case lengths{"AttentionAtEveryLength"};
  Shapes shapes{{9, 1, 32}};
  for (const int64_t length : {0, 1, 2, 31, 33, 63, 64, 65, 128, 129, 391}) shapes.push_back({length, 1, 10});
  add_both_passes(lengths, shapes, {.batch = 1, .group = 1, .window = 391}, 3);

  Case groups{"AttentionSharesKeysWithinAGroup"};
  add_both_passes(groups, {{2 * 5, 6, 16}, {2 * 67, 6, 18}}, {.batch = 2, .group = 3, .window = 67}, 3);
  add_both_passes(groups, {{3 * 3, 4, 16}, {3 * 130, 4, 4}}, {.batch = 3, .group = 4, .window = kNoWindow},
                  2);

  Case windows{"AttentionWithinAWindow"};
  for (const int64_t window : {1, 2, 37, 63, 64, 65, 66, 127, 128, 129})
    add_both_passes(windows, {{5, 2, 8}, {201, 2, 4}}, {.batch = 1, .group = 2, .window = window}, 2);

  Case extreme{"AttentionOfScoresThatWouldOverflow"};
  add_both_passes(extreme, {{9, 1, 16}, {150, 1, 16}}, {.batch = 1, .group = 1, .window = 100, .reach = 14},
                  2);

  return {{"AttentionForward", {{head_sizes, check_attention_forward(plain)}}, timed, flops},
          {"AttentionBackward", {{head_sizes, check_attention_backward(plain, 1)}}, timed, 2.5 * flops},
          lengths,
          groups,
          windows,
          extreme};
}

Case product_case(const char* name, const ProductSetting& setting) {
  // After the edges of a block and of a word: several tasks, parts of the depth, and slabs each way.
  const Shapes shapes{{16, 32, 48}, {0, 3, 5},     {1, 1, 1},     {7, 31, 15},  {9, 33, 17},    {17, 2, 33},
                      {33, 65, 49}, {139, 7, 211}, {9, 2113, 50}, {3, 5, 3100}, {2051, 1027, 1}};
  return {
      name, {{shapes, check_matrix_product(setting)}}, RowShape{1024, 1536, 1536}, 2.0 * 1024 * 1536 * 1536};
}

}  // namespace

std::vector<Case> cpu_only_cases() {
  Shapes counts;
  for (const int64_t count : {64, 0, 1, 31, 32, 33, 63, 65, 100003}) counts.push_back({1, 1, count});
  std::vector<Case> cases = attention_cases();
  cases.insert(
      cases.end(),
      {product_case("ProductForward",
                    {.is_right_transposed = true, .out = Gradient::as_activations, .has_bias = true}),
       product_case("ProductForInputGradient", {.out = Gradient::as_activations, .accumulate = true}),
       product_case("ProductForWeightGradient",
                    {.is_left_transposed = true, .out = Gradient::f32, .accumulate = true}),
       {"AddBf16", {{counts, check_add_bf16()}}, RowShape{1, 1, 1 << 22}}});
  return cases;
}

}  // namespace accelbench::kernels::testing
