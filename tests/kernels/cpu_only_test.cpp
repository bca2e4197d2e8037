// The cases of what a GPU takes from its vendor's libraries.
#include <limits>

#include "tests/kernels/fixture.hpp"

namespace accelbench::kernels::testing {
namespace {

constexpr int64_t kNoWindow = std::numeric_limits<int64_t>::max();

class CpuKernels : public BackendTest {
 protected:
  /// The backward pass shares a head's work out by the number of threads.
  static void run_attention(const std::vector<RowShape>& shapes, const AttentionSetting& setting,
                            int threads) {
    run(shapes, check_attention_forward(setting));
    run(shapes, check_attention_backward(setting, threads));
  }
};

TEST_P(CpuKernels, AttentionAtEveryHeadSize) {
  std::vector<RowShape> shapes{{9, 1, 32}};
  for (const int64_t head_dim : {2, 6, 16, 30, 34, 48, 64, 66, 80, 128, 256})
    shapes.push_back({67, 1, head_dim});
  run_attention(shapes, {.batch = 1, .group = 1, .window = kNoWindow}, 1);
}

TEST_P(CpuKernels, AttentionAtEveryLength) {
  std::vector<RowShape> shapes{{9, 1, 32}};
  for (const int64_t length : {0, 1, 2, 31, 33, 63, 64, 65, 128, 129, 391}) shapes.push_back({length, 1, 10});
  run_attention(shapes, {.batch = 1, .group = 1, .window = 391}, 3);
}

TEST_P(CpuKernels, AttentionSharesKeysWithinAGroup) {
  run_attention({{2 * 5, 6, 16}, {2 * 67, 6, 18}}, {.batch = 2, .group = 3, .window = 67}, 3);
  run_attention({{3 * 3, 4, 16}, {3 * 130, 4, 4}}, {.batch = 3, .group = 4, .window = kNoWindow}, 2);
}

TEST_P(CpuKernels, AttentionWithinAWindow) {
  for (const int64_t window : {1, 2, 37, 63, 64, 65, 66, 127, 128, 129}) {
    SCOPED_TRACE(window);
    run_attention({{5, 2, 8}, {201, 2, 4}}, {.batch = 1, .group = 2, .window = window}, 2);
  }
}

TEST_P(CpuKernels, AttentionOfScoresThatWouldOverflow) {
  run_attention({{9, 1, 16}, {150, 1, 16}}, {.batch = 1, .group = 1, .window = 100, .reach = 14}, 2);
}

TEST_P(CpuKernels, MatrixProductsOfALinearLayer) {
  // After the edges of a block and of a word: several tasks, parts of the depth, and slabs each way.
  const std::vector<RowShape> shapes{{16, 32, 48},  {0, 3, 5},    {1, 1, 1},      {7, 31, 15},
                                     {9, 33, 17},   {17, 2, 33},  {33, 65, 49},   {139, 7, 211},
                                     {9, 2113, 50}, {3, 5, 3100}, {2051, 1027, 1}};
  run(shapes,
      check_matrix_product({false, true, Gradient::as_activations, /*has_bias=*/true, /*accumulate=*/false}));
  run(shapes, check_matrix_product(
                  {false, false, Gradient::as_activations, /*has_bias=*/false, /*accumulate=*/true}));
  run(shapes, check_matrix_product({true, false, Gradient::f32, /*has_bias=*/false, /*accumulate=*/true}));
}

TEST_P(CpuKernels, AddBf16) {
  std::vector<RowShape> shapes;
  for (const int64_t count : {64, 0, 1, 31, 32, 33, 63, 65, 100003}) shapes.push_back({1, 1, count});
  run(shapes, check_add_bf16());
}

INSTANTIATE_TEST_SUITE_P(, CpuKernels, BackendTest::backend_names(), BackendTest::suffix);

}  // namespace
}  // namespace accelbench::kernels::testing
