#include "tests/kernels/cases.hpp"

namespace accelbench::kernels::testing {
namespace {

/// Widths around a vector, a wave and a block, and then `more`.
Shapes edges_and(int64_t tokens, const Shapes& more) {
  Shapes shapes{{tokens, 1, 64}};
  for (const int64_t width :
       {1, 2, 7, 8, 31, 32, 33, 63, 65, 127, 128, 129, 255, 256, 257, 520, 1023, 1025}) {
    shapes.push_back({tokens, 1, width});
  }
  shapes.insert(shapes.end(), more.begin(), more.end());
  return shapes;
}

// Hidden sizes; per-head norms; rows too long for registers; more rows than partial sums; nothing at all.
const Shapes kNormShapes = edges_and(5, {{9, 1, 576},
                                         {3, 1, 2048},
                                         {3, 1, 4096},
                                         {2, 1, 5120},
                                         {2, 1, 8192},
                                         {7, 3, 128},
                                         {5, 4, 33},
                                         {4, 1, 16392},
                                         {260, 1, 516},
                                         {150, 4, 32},
                                         {0, 1, 64}});
const Shapes kRopeShapes = {{5, 2, 64},   {5, 3, 2},     {5, 3, 30},   {5, 3, 32},  {5, 3, 34},
                            {5, 3, 62},   {5, 3, 66},    {5, 3, 80},   {5, 1, 126}, {5, 1, 130},
                            {9, 72, 128}, {300, 2, 256}, {2, 1, 4112}, {0, 2, 64}};
const Shapes kGateShapes = edges_and(5, {{2, 1, 11008}, {2, 1, 28672}, {700, 1, 72}, {0, 1, 64}});
const Shapes kLogitShapes =
    edges_and(9, {{40, 1, 4096}, {4, 1, 32000}, {4, 1, 50257}, {2, 1, 128256}, {0, 1, 64}});
const Shapes kTableShapes =
    edges_and(13, {{1, 1, 64}, {9, 1, 4096}, {5, 1, 8192}, {2048, 1, 40}, {0, 1, 64}});
const Shapes kFlatShapes = edges_and(1, {{1, 1, 0}, {1, 1, 8192}, {1, 1, 32769}, {1, 1, 100003}});
const Shapes kFp8Shapes = {{16, 1, 32}, {1, 1, 1},     {31, 1, 33},   {65, 1, 63},   {16, 1, 24},
                           {24, 1, 16}, {128, 1, 128}, {272, 1, 144}, {16, 1, 4096}, {0, 1, 16}};

constexpr RowShape kTimedRows{1024, 1, 4096};
constexpr RowShape kTimedFlat{1, 1, 1 << 22};

Case every_fp8_code() {
  Case every{"QuantiseEveryCodeOfEveryFormat"};
  for (const auto format : {Fp8Format::e4m3, Fp8Format::e5m2, Fp8Format::e4m3_fnuz, Fp8Format::e5m2_fnuz}) {
    for (const auto input : {Fp8Input::spread, Fp8Input::ties, Fp8Input::zeros, Fp8Input::infinite})
      every.sweeps.push_back({{{16, 1, 64}}, check_quantise(format, input)});
  }
  return every;
}

}  // namespace

std::vector<Case> cases_of(const Backend& backend) {
  const Shapes few_logits = edges_and(5, {{4, 1, 32001}});
  const Shapes few_fp8{{16, 1, 32}, {144, 1, 144}};
  std::vector<Case> cases{
      {"RmsNormForward", {{kNormShapes, check_rms_norm_forward(Branch::none)}}, kTimedRows},
      {"RmsNormForwardAddsBranch", {{kNormShapes, check_rms_norm_forward(Branch::separate_sum)}}, kTimedRows},
      {"RmsNormForwardAddsInPlace",
       {{{{5, 2, 64}, {3, 1, 33}, {2, 1, 16392}}, check_rms_norm_forward(Branch::sum_in_place)}}},
      {"RmsNormBackwardOverwrites",
       {{kNormShapes, check_rms_norm_backward(Gradient::f32, false)}},
       kTimedRows},
      {"RmsNormBackwardAccumulates",
       {{kNormShapes, check_rms_norm_backward(Gradient::as_activations, true)}},
       kTimedRows},
      {"Rope", {{kRopeShapes, check_rope(false, true)}}, RowShape{1024, 32, 128}},
      {"RopeInverse", {{kRopeShapes, check_rope(true, true)}, {kRopeShapes, check_rope(true, false)}}},
      {"SwigluForward", {{kGateShapes, check_swiglu_forward(6)}}, kTimedRows},
      {"SwigluBackward", {{kGateShapes, check_swiglu_backward(6)}}, kTimedRows},
      {"SwigluSaturates",
       {{{{9, 1, 256}}, check_swiglu_forward(200)}, {{{9, 1, 256}}, check_swiglu_backward(200)}}},
      {"CrossEntropy", {{kLogitShapes, check_cross_entropy(true, false)}}, RowShape{256, 1, 32000}},
      {"CrossEntropyLossAlone", {{few_logits, check_cross_entropy(false, false)}}},
      {"CrossEntropyOfExtremeLogits", {{few_logits, check_cross_entropy(true, true)}}},
      {"EmbeddingBackward", {{kTableShapes, check_embedding_backward(Gradient::f32, false)}}, kTimedRows},
      {"EmbeddingBackwardSkipsPadding",
       {{kTableShapes, check_embedding_backward(Gradient::as_activations, true)}}},
      {"EmbeddingBackwardPast32Bits",
       {{{{13, 1, 256}}, check_embedding_backward(Gradient::f32, true, int64_t{1} << 25)}}},
      {"SumSquares", {{kFlatShapes, check_sum_squares()}}, kTimedFlat},
      {"SumSquaresCountsEveryElement", {{edges_and(1, {{1, 1, 2200003}}), check_sum_squares_exactly()}}},
      {"AdamWFirstStep", {{kFlatShapes, check_adamw(1, false)}}},
      {"AdamWLaterStepWithCopy", {{kFlatShapes, check_adamw(20, true)}}, kTimedFlat},
      {"FillWeights", {{kFlatShapes, check_fill_weights(0)}}, kTimedFlat},
      {"FillWeightsPast32Bits", {{{{1, 1, 256}}, check_fill_weights((int64_t{1} << 32) - 100)}}},
      {"Quantise",
       {{kFp8Shapes, check_quantise(Fp8Format::e4m3, Fp8Input::spread)},
        {few_fp8, check_quantise(Fp8Format::e5m2_fnuz, Fp8Input::spread, true, false)},
        {few_fp8, check_quantise(Fp8Format::e4m3_fnuz, Fp8Input::spread, false, true)}},
       kTimedRows},
      every_fp8_code()};
  if (backend.own_cases == nullptr) return cases;
  for (Case& own : backend.own_cases()) cases.push_back(std::move(own));
  return cases;
}

}  // namespace accelbench::kernels::testing
