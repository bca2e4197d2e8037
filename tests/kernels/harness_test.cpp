// What the kernel cases rest on: that a test case catches each kind of fault, and element.hpp.
#include <gtest/gtest.h>

#include "kernels/element.hpp"
#include "tests/kernels/test_case.hpp"

namespace accelbench::kernels::testing {
namespace {

constexpr int64_t kCount = 256;

/// The complaint about a bf16 kernel for y = x / 3, which ends with `fault`.
std::string complaint_about(const std::function<void(Bf16* x, Bf16* y)>& fault) {
  const Backend backend = host_backend("faulty", nullptr);
  TestCase test(backend, {DType::bf16});
  const Operand& x = test.input("x", test.dense(1, kCount), test.uniform(1, 2));
  Operand& y = test.output("y", test.dense(1, kCount));
  try {
    test.run([&](Launch) {
      for (int64_t i = 0; i < kCount; ++i) assign(y.data<Bf16>()[i], to_float(x.data<Bf16>()[i]) / 3);
      fault(x.data<Bf16>(), y.data<Bf16>());
    });
    for (int64_t i = 0; i < kCount; ++i) y.expect(i, x[i] / 3);
    test.expect_nothing_else_changed();
  } catch (const Mismatch& mismatch) {
    return mismatch.what();
  }
  return "";
}

TEST(Harness, PassesARightKernel) {
  EXPECT_EQ(complaint_about([](Bf16*, Bf16*) {}), "");
}

TEST(Harness, CatchesANaN) {
  EXPECT_TRUE(complaint_about([](Bf16*, Bf16* y) { y[7] = to_bf16(NAN); }).starts_with("y[0, 7] is nan"));
}

TEST(Harness, CatchesTruncationInPlaceOfRounding) {
  const auto truncate = [](Bf16* x, Bf16* y) {
    for (int64_t i = 0; i < kCount; ++i) y[i].bits = same_bits<uint32_t>(to_float(x[i]) / 3) >> 16;
  };
  EXPECT_TRUE(complaint_about(truncate).starts_with("y[0, "));
}

TEST(Harness, CatchesStrayWrites) {
  EXPECT_EQ(complaint_about([](Bf16*, Bf16* y) { y[kCount] = {}; }), "y has a stray write at byte 512");
  EXPECT_EQ(complaint_about([](Bf16*, Bf16* y) { y[-1] = {}; }), "y has a stray write at byte -2");
  EXPECT_EQ(complaint_about([](Bf16* x, Bf16*) { x[0].bits ^= 1; }), "x has a stray write at byte 0");
}

TEST(Harness, CatchesARerunThatDiffers) {
  uint16_t runs = 0;
  EXPECT_EQ(complaint_about([&](Bf16*, Bf16* y) { y[0].bits ^= runs++; }), "y has other bits after a rerun");
}

TEST(Element, Bf16RoundsToNearestEven) {
  for (uint32_t high = 0; high < 0x7f80; ++high) {
    for (const uint32_t sign : {0U, 0x8000U}) {
      const auto rounded = [&](uint32_t low) {
        return to_bf16(same_bits<float>((sign | high) << 16 | low)).bits;
      };
      ASSERT_EQ(rounded(0x7fff), sign | high);
      ASSERT_EQ(rounded(0x8000), sign | (high + high % 2));
      ASSERT_EQ(rounded(0x8001), sign | (high + 1));
    }
  }
  for (const uint32_t nan : {0x7f800001U, 0x7fffffffU, 0xffffffffU}) {
    EXPECT_TRUE(std::isnan(to_float(to_bf16(same_bits<float>(nan)))));
  }
}

TEST(Element, RandomBitsAreSplitMix64) {
  EXPECT_EQ(random_bits(0, 0), 0xe220a8397b1dcdafU);
  EXPECT_EQ(random_bits(0, 1), 0x6e789e6aa1b965f4U);
}

TEST(Element, SeededWeightsHaveTheDeviationAskedFor) {
  constexpr int64_t kDraws = 1 << 20;
  constexpr double kFourStandardErrors = 4.0 / (1 << 10);
  double sum = 0;
  double squares = 0;
  for (int64_t i = 0; i < kDraws; ++i) {
    const double weight = seeded_weight(42, i, 0.02F) / 0.02;
    sum += weight;
    squares += weight * weight;
  }
  EXPECT_NEAR(sum / kDraws, 0, kFourStandardErrors);
  EXPECT_NEAR(std::sqrt(squares / kDraws), 1, kFourStandardErrors);
}

}  // namespace
}  // namespace accelbench::kernels::testing
