// A GEMM's groups come from multiplying by the groups of its right operand, which takes a small share of its
// work.
#include <ATen/ops/empty.h>
#include <ATen/ops/maximum.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>

#include "engine/audit/checks.hpp"
#include "engine/ops/expert_gemms.hpp"

namespace accelbench::audit {
namespace {

/// The variance that a sound library may add to an element, for each unit of the sum of its terms' squares
/// plus its own square. A partial sum's square is about half of that. docs/audit.md gives the sources.
///
/// `alignment` is 1 for terms of random sign, and their number if all are alike.
double relative_variance(const Product& product, double alignment) {
  const auto terms = static_cast<double>(product.a.size(1));
  // Matrix units truncate their fp32 sums after every few terms, which is a bias.
  double variance = std::pow(0x1p-24 * (terms / 8 + 2 * std::sqrt(terms)), 2);
  // TF32 may truncate each operand to 11 bits.
  if (product.a.scalar_type() == at::kFloat) return variance + 0x1p-20;
  // A sum is split only as far as it takes to fill the device, and its parts may be added in bf16.
  const double splits =
      std::max(8.0, std::min({terms / 64, 64.0, 0x1p25 / static_cast<double>(product.out.numel())}));
  variance += std::pow(unit_roundoff(at::kBFloat16), 2) / 3 * (splits / 2 + 1);
  if (product.a.element_size() > 1) return variance;
  // fp8 sums keep 14 bits, of each term and of the total after each 32, until they are promoted to fp32.
  const double chain = product.may_round_sums ? terms : std::min(terms, 512.0);
  const double deviation = 0x1p-13 * (chain / 64 + 2 * std::sqrt(chain * std::min(alignment, chain)));
  // The cap keeps a wild value from excusing itself.
  return variance + std::min(deviation * deviation / 2, 0.01);
}

/// Adds the terms of `a` and `b`, which are on the host, to the values, and their squares to the squares.
void add_terms(const Sampled& sums, const Tensor& a, const Tensor& b) {
  constexpr int64_t kTile = kSignPeriod;
  const Sampling& sampling = sums.sampling;
  const Tensor whole_rows = a.index_select(0, at::tensor(sampling.whole_rows)).to(at::kDouble);
  const Tensor whole_squares = whole_rows * whole_rows;
  const Tensor groups = at::empty({b.size(0), sampling.groups()}, at::kDouble);
  const Tensor group_squares = at::empty(groups.sizes(), at::kDouble);
  const Tensor signs = sampling.projection(0, kTile);
  const Tensor ones = signs * signs;
  in_parallel((b.size(1) + kTile - 1) / kTile, [&](int64_t first, int64_t end) {
    for (int64_t column = first * kTile; column < end * kTile; column += kTile) {
      const Tensor tile = b.slice(1, column, column + kTile).to(at::kDouble);
      const auto add = [&](const Tensor& whole, const Tensor& rows, const Tensor& grouped, const Tensor& by) {
        whole.slice(1, column, column + kTile).addmm_(rows, tile);
        const Tensor own = grouped.slice(1, column / sampling.group, (column + kTile) / sampling.group);
        own.copy_(tile.mm(by.narrow(0, 0, tile.size(1)).narrow(1, 0, own.size(1))));
      };
      add(sums.values[Sampled::kWhole], whole_rows, groups, signs);
      tile.mul_(tile);
      add(sums.squares[Sampled::kWhole], whole_squares, group_squares, ones);
    }
  });
  in_parallel((a.size(0) + kTile - 1) / kTile, [&](int64_t first, int64_t end) {
    for (int64_t row = first * kTile; row < end * kTile; row += kTile) {
      const Tensor tile = a.slice(0, row, row + kTile).to(at::kDouble);
      sums.values[Sampled::kGroups].slice(0, row, row + kTile).addmm_(tile, groups);
      sums.squares[Sampled::kGroups].slice(0, row, row + kTile).addmm_(tile.mul_(tile), group_squares);
    }
  });
}

/// Where the terms drift, partial sums outgrow both the terms and the total, and then their mean square
/// counts.
Sampled sum_terms(const Product& product) {
  const int64_t terms = product.a.size(1);
  const int64_t step = std::clamp<int64_t>(terms / 16, 64, 512);
  Sampled sums(Sampling::of(product.out.size(0), product.out.size(1)));
  const std::array partial{at::zeros_like(sums.values[0]), at::zeros_like(sums.values[1])};
  for (int64_t first = 0; first < terms; first += step) {
    add_terms(sums, on_host(product.a.slice(1, first, first + step)),
              on_host(product.b.slice(0, first, first + step)));
    for (size_t part = 0; part < partial.size() && first + step < terms; ++part)
      partial[part].addcmul_(sums.values[part], sums.values[part],
                             static_cast<double>(step) / static_cast<double>(terms));
  }
  for (size_t part = 0; part < partial.size(); ++part)
    at::maximum_out(sums.squares[part], sums.squares[part], partial[part]);
  return sums;
}

double scalar(const Tensor& x) { return x.item<double>(); }

}  // namespace

std::vector<Product> products_of(const Op& op) {
  std::vector<Product> products;
  const auto added_to = [](const Tensor& out, bool accumulates) { return accumulates ? out : Tensor(); };
  const auto add = [&](Product product, int64_t& elements_so_far) {
    product.first_element = std::exchange(elements_so_far, elements_so_far + product.out.numel());
    if (product.out.numel() > 0) products.push_back(std::move(product));
  };
  int64_t of_rows = 0;
  int64_t of_weights = 0;
  if (const auto* linear = std::get_if<Linear>(&op)) {
    for (const Linear& part : for_each_expert(*linear))
      add({"y", Direction::forward, part.y, part.x, part.weight.t(), part.accumulate ? part.y : part.bias},
          of_rows);
  }
  if (const auto* fp8 = std::get_if<Fp8Gemm>(&op)) {
    return {{"out", fp8->site.direction, fp8->out, fp8->a, fp8->b, fp8->accumulate ? fp8->out : fp8->bias,
             scalar(fp8->a_scale) * scalar(fp8->b_scale), fp8->may_round_sums}};
  }
  if (const auto* linear = std::get_if<LinearBackward>(&op)) {
    for (const LinearBackward& part : for_each_expert(*linear)) {
      add({"dx", Direction::backward, part.dx, part.dy, part.weight, added_to(part.dx, part.accumulate_dx)},
          of_rows);
      if (!part.weight_grad.defined()) continue;
      add({"weight_grad", Direction::weight_gradient, part.weight_grad, part.dy.t(), part.x,
           added_to(part.weight_grad, !part.overwrite_weight_grad)},
          of_weights);
    }
  }
  return products;
}

Check check_product(const Product& product) {
  const Sampled expected = sum_terms(product);
  const double alignment = product.a.element_size() > 1
                               ? 1
                               : scalar(expected.values[0].square().sum() / expected.squares[0].sum());
  const double variance = relative_variance(product, alignment > 1 ? alignment : 1);
  std::optional<Sampled> start;
  if (product.start.defined()) start.emplace(expected.sampling, product.start.expand_as(product.out));
  for (const size_t part : {Sampled::kWhole, Sampled::kGroups}) {
    expected.values[part].mul_(product.scale);
    expected.squares[part].mul_(product.scale * product.scale * variance);
    if (!start) continue;
    expected.values[part].add_(start->values[part]);
    expected.squares[part].add_(start->squares[part], variance);
  }
  return {product.tensor, product.direction, [=, out = product.out, first = product.first_element] {
            const Score found = score(out, expected, Tolerance::of_library(variance));
            return Score{found.value, first + found.element};
          }};
}

}  // namespace accelbench::audit
