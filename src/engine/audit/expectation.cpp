#include "engine/audit/expectation.hpp"

#include <ATen/ops/zeros.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/element.hpp"

namespace accelbench::audit {
namespace {

constexpr uint64_t kSeed = 0x6175646974;

/// The variances are upper bounds, so a library's errors may be only this much larger on average. The sum of
/// their squares may hold one at the limit besides.
constexpr double kMostMeanDeviation = 1.5;

Tensor float64_zeros(int64_t rows, int64_t columns) { return at::zeros({rows, columns}, at::kDouble); }

}  // namespace

double unit_roundoff(at::ScalarType type) {
  if (type == at::kFloat8_e4m3fn || type == at::kFloat8_e4m3fnuz) return 0x1p-4;
  if (type == at::kFloat8_e5m2 || type == at::kFloat8_e5m2fnuz) return 0x1p-3;
  // That of float64 allows for the audit's own sums.
  return type == at::kBFloat16 ? 0x1p-8 : type == at::kFloat ? 0x1p-24 : 0x1p-40;
}

std::span<const double> column_signs() {
  static const auto signs = [] {
    std::array<double, kWidestGroup> made{};
    for (size_t i = 0; i < made.size(); ++i)
      made[i] = kernels::random_bits(kSeed, i % kSignPeriod) % 2 == 0 ? 1 : -1;
    return made;
  }();
  return signs;
}

Sampling Sampling::of(int64_t rows, int64_t columns, int64_t widest_group) {
  const auto group = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(rows * columns) >> 14));
  std::vector<int64_t> whole{0, 1, rows - 2, rows - 1};
  for (uint64_t i = 0; i < 4; ++i)
    whole.push_back(static_cast<int64_t>(kernels::random_bits(kSeed + columns, i) % rows));
  std::erase_if(whole, [&](int64_t row) { return row < 0 || row >= rows; });
  std::ranges::sort(whole);
  whole.erase(std::unique(whole.begin(), whole.end()), whole.end());
  return {rows, columns, std::clamp<int64_t>(group, 16, widest_group), whole};
}

Tensor Sampling::projection(int64_t first_column, int64_t count) const {
  Tensor matrix = float64_zeros(count, (count + group - 1) / group);
  for (int64_t i = 0; i < count; ++i)
    row_of(matrix, i)[i / group] = column_signs()[(first_column + i) % kSignPeriod];
  return matrix;
}

Sampled::Sampled(Sampling given) : sampling(std::move(given)) {
  for (auto* parts : {&values, &squares}) {
    *parts = {float64_zeros(std::ssize(sampling.whole_rows), sampling.columns),
              float64_zeros(sampling.rows, sampling.groups())};
  }
}

Sampled::Sampled(Sampling given, const Tensor& matrix) : Sampled(std::move(given)) {
  for_each_row({matrix}, [&] {
    return [&](int64_t row, const Rows& found) {
      const double* own = found[0].data();
      set_row(row, [own](int64_t i) { return own[i]; }, [own](int64_t i) { return own[i] * own[i]; });
    };
  });
}

Tolerance Tolerance::of_rounding(at::ScalarType type) {
  // The limit lies halfway between rounding and truncating, and is two deviations.
  const double deviation = 1.5 * unit_roundoff(type) / 2;
  // The 8-bit types have subnormal numbers that matter, below 2^-6 or 2^-14.
  const double least_normal = c10::elementSize(type) > 1  ? 0x1p-80
                              : unit_roundoff(type) < 0.1 ? 0x1p-6
                                                          : 0x1p-14;
  return {deviation * deviation, std::pow(deviation * least_normal, 2), true};
}

Score score(const Tensor& matrix, const Sampled& expected, const Tolerance& tolerance) {
  const Sampling& sampling = expected.sampling;
  const Sampled found(sampling, matrix);
  Score worst;
  for (const size_t part : {Sampled::kWhole, Sampled::kGroups}) {
    const bool is_whole = part == Sampled::kWhole;
    const double* exact = row_of(expected.values[part], 0);
    const double* variances = row_of(expected.squares[part], 0);
    const double* values = row_of(found.values[part], 0);
    const double* squares = row_of(found.squares[part], 0);
    const double least = tolerance.least_variance * static_cast<double>(is_whole ? 1 : sampling.group);
    double most = 0;
    double total = 0;
    double count = 0;
    int64_t at = 0;
    for (int64_t i = 0, end = found.values[part].numel(); i < end; ++i) {
      if (!std::isfinite(exact[i]) || std::isnan(variances[i])) continue;
      const double variance = variances[i] + tolerance.relative_variance * squares[i] + least;
      const double square =
          std::isfinite(values[i]) ? std::pow(values[i] - exact[i], 2) / variance : INFINITY;
      if (square > most) std::tie(most, at) = std::pair(square, i);
      total += square;
      count += std::isfinite(variance) ? 1 : 0;
    }
    double value = std::sqrt(most) / (is_whole && tolerance.is_bounded ? 2 : kDeviations);
    if (!tolerance.is_bounded)
      value = std::max(
          value, std::sqrt(total / (std::pow(kMostMeanDeviation, 2) * count + kDeviations * kDeviations)));
    if (value <= worst.value) continue;
    const int64_t width = found.values[part].size(1);
    const int64_t row = is_whole ? sampling.whole_rows[at / width] : at / width;
    worst = {std::min(value, kWorstScore),
             row * sampling.columns + at % width * (is_whole ? 1 : sampling.group)};
  }
  return worst;
}

}  // namespace accelbench::audit
