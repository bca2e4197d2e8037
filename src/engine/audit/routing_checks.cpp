// The formulas of the routing kernels, as kernels/kernel_set.hpp gives them. An index that a faulty kernel
// made is clamped, since that kernel has already failed.
#include <limits>
#include <numeric>

#include "engine/audit/row_formula.hpp"

namespace accelbench::audit {
namespace {

size_t index_below(double index, size_t end) {
  return static_cast<size_t>(std::clamp(index, 0.0, static_cast<double>(end - 1)));
}

/// Of `logits` at `members`, which go to `out` in turn.
void softmax(std::span<const double> logits, std::span<const size_t> members, std::span<Bounded> out) {
  double largest = -std::numeric_limits<double>::infinity();
  for (const size_t member : members) largest = std::max(largest, logits[member]);
  Sum total;
  for (size_t i = 0; i < members.size(); ++i) {
    out[i] = exp(Bounded(logits[members[i]]) - largest);
    total += out[i];
  }
  for (Bounded& power : out) power = power / total.total();
}

Checks check_values(const Output& output, const std::vector<Bounded>& values) {
  return check_rows({output.tensor}, {output}, [&](int64_t row, const Rows&, const ResultRows& out) {
    std::copy_n(values.begin() + row * std::ssize(out[0]), out[0].size(), out[0].begin());
  });
}

}  // namespace

Checks check_routing(const Route& op) {
  const auto formula = [&](int64_t token, const Rows& in, const ResultRows& out) {
    const std::span<const double> logits = in[0];
    const size_t top_k = out[1].size();
    std::vector<size_t> experts(logits.size());
    std::iota(experts.begin(), experts.end(), 0);
    softmax(logits, experts, out[0]);
    if (op.is_balanced) {
      std::ranges::rotate(experts, experts.begin() + static_cast<int64_t>(token * top_k % experts.size()));
    } else {
      std::ranges::stable_sort(experts, std::greater(), [&](size_t expert) {
        return std::isnan(logits[expert]) ? std::pair(true, 0.0) : std::pair(false, logits[expert]);
      });
    }
    experts.resize(top_k);
    std::ranges::sort(experts);
    for (size_t j = 0; j < top_k; ++j) {
      out[1][j] = static_cast<double>(experts[j]);
      out[2][j] = out[0][experts[j]];
    }
    if (op.normalises) softmax(logits, experts, out[2]);
  };
  return check_rows({op.logits},
                    {{"probabilities", Direction::forward, op.probabilities},
                     {"picks", Direction::forward, op.picks, true},
                     {"weights", Direction::forward, op.weights}},
                    formula);
}

Checks check_routing(const SortPicks& op) {
  const std::vector<double> picks = values_of(op.picks);
  const std::vector<double> weights = values_of(op.weights);
  const std::vector<double> probabilities = values_of(op.probabilities);
  const std::vector<double> is_real = values_of(op.is_real);
  const size_t experts = op.ends.numel();
  std::vector<size_t> order(picks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t pick) { return picks[pick]; });
  std::vector<Bounded> rows(picks.size());
  std::vector<Bounded> row_weights(picks.size());
  std::vector<Bounded> ends(experts);
  std::vector<Bounded> load(2 * experts);
  for (size_t row = 0; row < order.size(); ++row) {
    const size_t pick = order[row];
    rows[pick] = static_cast<double>(row);
    row_weights[row] = weights[pick];
    ++ends[index_below(picks[pick], experts)].value;
    load[index_below(picks[pick], experts)].value += is_real[pick / op.picks.size(1)];
  }
  for (size_t expert = 0; expert < experts; ++expert) {
    if (expert > 0) ends[expert].value += ends[expert - 1].value;
    Sum sum;
    for (size_t token = 0; token < is_real.size(); ++token)
      sum += is_real[token] != 0 ? probabilities[token * experts + expert] : 0;
    load[experts + expert] = sum.total();
  }
  return check_values({"rows", Direction::forward, op.rows, true}, rows) +
         check_values({"ends", Direction::forward, op.ends, true}, ends) +
         check_values({"row_weights", Direction::forward, op.row_weights, true}, row_weights) +
         check_values({"load", Direction::forward, op.load}, load);
}

Checks check_routing(const Dispatch& op) {
  const std::vector<double> rows = values_of(op.rows);
  std::vector<int64_t> tokens(rows.size());
  for (int64_t pick = 0; pick < std::ssize(rows); ++pick)
    tokens[index_below(rows[pick], rows.size())] = pick / op.rows.size(1);
  const HostMatrix x(op.x);
  return check_rows({op.rows.flatten()}, {{"y", op.site.direction, op.y, true}},
                    [&](int64_t row, const Rows&, const ResultRows& out) {
                      std::vector<double> values(x.columns());
                      x.read(tokens[row], values);
                      std::ranges::copy(values, out[0].begin());
                    });
}

Checks check_routing(const Combine& op) {
  const HostMatrix x(op.x);
  return check_rows({op.rows, op.accumulates ? op.y : Tensor()}, {{"y", op.site.direction, op.y}},
                    [&](int64_t, const Rows& in, const ResultRows& out) {
                      std::vector<Sum> sums(x.columns());
                      std::vector<double> values(x.columns());
                      for (const double row : in[0]) {
                        x.read(static_cast<int64_t>(index_below(row, op.x.size(0))), values);
                        for (size_t i = 0; i < sums.size(); ++i) sums[i] += values[i];
                      }
                      for (size_t i = 0; i < sums.size(); ++i) {
                        if (op.accumulates) sums[i] += in[1][i];
                        out[0][i] = sums[i].total();
                      }
                    });
}

Checks check_routing(const RouteBackward& op) {
  const std::vector<double> weight_grads = values_of(op.row_weight_grads);
  const std::vector<double> slopes = values_of(op.probability_grad);
  const auto formula = [&](int64_t, const Rows& in, const ResultRows& out) {
    const std::span<const double> probabilities = in[0];
    const std::span<const double> weights = in[2];
    const auto weight_grad = [&](size_t j) {
      return weight_grads[index_below(in[3][j], weight_grads.size())];
    };
    const auto slope = [&](size_t expert) { return slopes.empty() ? 0 : slopes[expert] * in[4][0]; };
    Sum picked;
    Sum all;
    for (size_t j = 0; j < weights.size(); ++j) picked += Bounded(weights[j]) * weight_grad(j);
    for (size_t e = 0; e < probabilities.size(); ++e) all += Bounded(probabilities[e]) * slope(e);
    for (size_t e = 0; e < probabilities.size(); ++e)
      out[0][e] =
          (Bounded(slope(e)) - all.total() - (op.normalises ? Bounded() : picked.total())) * probabilities[e];
    for (size_t j = 0; j < weights.size(); ++j) {
      Bounded& of_pick = out[0][index_below(in[1][j], probabilities.size())];
      of_pick =
          of_pick + (Bounded(weight_grad(j)) - (op.normalises ? picked.total() : Bounded())) * weights[j];
    }
  };
  return check_rows({op.probabilities, op.picks, op.weights, op.rows, op.is_real},
                    {{"d_logits", Direction::backward, op.d_logits}}, formula);
}

}  // namespace accelbench::audit
