// Attention's scores are computed whole, a block of queries at a time, and only groups of its results.
//
// A sound kernel rounds, or truncates, the probabilities and the scores' gradients before it multiplies by
// them. It may also round Q or K after scaling them. Each probability p thus has a relative error, and these
// are taken to have the weight p (p + 1/16): independent, but for a part that they may share. Even if all of
// them point one way, the error is then within four deviations.
#include <ATen/Parallel.h>
#include <ATen/ops/_softmax.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <cmath>
#include <mutex>
#include <numeric>

#include "engine/audit/checks.hpp"

namespace accelbench::audit {
namespace {

constexpr double kSharedWeight = 1.0 / 16;
/// With more scores than this, only the first queries and the last are computed.
constexpr double kMostScores = 0x1p28;

double* data_of(const Tensor& x) { return static_cast<double*>(x.mutable_data_ptr()); }

/// One head of one sample, in float64.
struct Head {
  Head(Tensor by_position, const Tensor& signs)
      : values(std::move(by_position)),
        groups(values.mm(signs)),
        group_squares(at::zeros(groups.sizes(), at::kDouble)),
        largest_squares(at::zeros({values.size(1), 1}, at::kDouble)) {
    const int64_t dim = values.size(1);
    const int64_t group = dim / groups.size(1);
    double* largest = row_of(largest_squares, 0);
    for (int64_t position = 0; position < values.size(0); ++position) {
      const double* row = row_of(values, position);
      double* sums = row_of(group_squares, position);
      for (int64_t i = 0; i < dim; ++i) {
        sums[i / group] += row[i] * row[i];
        largest[i] = std::max(largest[i], row[i] * row[i]);
      }
    }
  }

  Tensor values;
  Tensor groups;
  Tensor group_squares;
  Tensor largest_squares;  ///< of each dimension, as a column
};

class AttentionSums {
 public:
  AttentionSums(const Attention& op, const Tensor& d_out)
      : op_(op),
        dim_(op.q.size(3)),
        group_(std::gcd<int64_t>(dim_, 32)),
        block_(std::clamp<int64_t>(dim_ * dim_ / 256, 8, 64)),
        scale_(1 / std::sqrt(static_cast<double>(dim_))),
        roundoff_(op.q.scalar_type() == at::kFloat ? 0x1p-10 : unit_roundoff(at::kBFloat16)),
        of_queries(sampling(op.q)) {
    if (d_out.defined()) {
      of_keys.emplace(sampling(op.k));
      of_values.emplace(sampling(op.v));
    }
    const std::vector<int64_t> starts = op.starts();
    for (size_t i = 0; i + 1 < starts.size(); ++i) {
      const int64_t length = starts[i + 1] - starts[i];
      const auto own = [&](const Tensor& x) {
        return on_host(by_token(x).narrow(0, starts[i], length).reshape({length, -1, dim_}));
      };
      const Sample inputs{starts[i],
                          length,
                          tail_of(length, std::ssize(starts) - 1),
                          own(op.q),
                          own(op.k),
                          own(op.v),
                          d_out.defined() ? own(op.out) : Tensor(),
                          d_out.defined() ? own(d_out) : Tensor()};
      const int64_t threads = at::get_num_threads();
      for (int64_t head = 0; head < op.q.size(2); head += threads)
        add_heads(inputs, head, std::min(head + threads, op.q.size(2)));
      if (inputs.tail > 0) leave_middle_unchecked(inputs);
    }
  }

  /// A result is biased by two truncations at most.
  Tolerance tolerance() const { return Tolerance::of_library(4 * roundoff_ * roundoff_); }

 private:
  /// One sequence.
  struct Sample {
    int64_t first;
    int64_t length;
    int64_t tail;  ///< where the queries start again after the first block
    Tensor q, k, v, out, d_out;
  };

  /// The scores of some queries for the keys that any of them sees.
  struct Block {
    int64_t first_query, queries, first_key, keys;

    Tensor of_queries(const Tensor& x) const { return x.narrow(0, first_query, queries); }
    Tensor of_keys(const Tensor& x) const { return x.narrow(0, first_key, keys); }
  };

  Sampling sampling(const Tensor& x) const { return {x.size(0) * x.size(1), x.size(2) * dim_, group_}; }

  int64_t tail_of(int64_t length, int64_t sequences) const {
    const double scores = static_cast<double>(sequences * op_.q.size(2) * std::min(op_.window, length));
    if (scores * static_cast<double>(length) / 2 <= kMostScores) return 0;
    return std::max<int64_t>(length - block_ - static_cast<int64_t>(kMostScores / scores), 0) / block_ *
           block_;
  }

  Tensor own_part(const Tensor& groups, const Sample& sample, int64_t head) const {
    return groups.narrow(0, sample.first, sample.length).narrow(1, head * dim_ / group_, dim_ / group_);
  }

  Tensor probabilities(const Block& block, const Tensor& queries, const Head& k) const {
    Tensor scores = (queries * scale_).mm(block.of_keys(k.values).t());
    for (int64_t i = 0; i < block.queries; ++i) {
      double* row = row_of(scores, i);
      const int64_t end = block.first_query + i + 1 - block.first_key;
      const int64_t first = std::max<int64_t>(end - op_.window, 0);
      std::fill(row, row + first, -INFINITY);
      std::fill(row + end, row + block.keys, -INFINITY);
    }
    return at::_softmax_out(scores, scores, 1, /*half_to_float=*/false);
  }

  /// The variance of the relative error of each query's probabilities, as a column.
  Tensor relative_variances(const Tensor& queries, const Head& k) const {
    const double of_scores = std::pow(roundoff_ * scale_, 2) / (op_.q.scalar_type() == at::kFloat ? 1 : 3);
    return (queries * queries).mm(k.largest_squares).mul_(of_scores).add_(roundoff_ * roundoff_);
  }

  static void to_weights(const Tensor& probabilities) {
    for (double& p : std::span(data_of(probabilities), probabilities.numel())) p *= p + kSharedWeight;
  }

  template <typename Visit>
  void for_each_block(const Sample& sample, const Visit& visit) const {
    for (int64_t first = 0; first < sample.length; first = std::max(first + block_, sample.tail)) {
      const int64_t end = std::min(first + block_, sample.length);
      const int64_t first_key = std::max<int64_t>(first + 1 - op_.window, 0);
      visit(Block{first, end - first, first_key, end - first_key});
    }
  }

  int64_t kv_head_of(int64_t head) const { return head / (op_.q.size(2) / op_.k.size(2)); }

  /// One on each thread. Those of a group share their keys and values.
  void add_heads(const Sample& sample, int64_t first_head, int64_t end_head) {
    const int64_t first_kv_head = kv_head_of(first_head);
    const auto by_head = [&](const Tensor& x) {
      const Tensor heads = x.slice(1, first_kv_head, kv_head_of(end_head - 1) + 1).transpose(0, 1);
      return at::empty(heads.sizes(), at::kDouble).copy_(heads);
    };
    const Tensor keys = by_head(sample.k);
    const Tensor values = by_head(sample.v);
    in_parallel(end_head - first_head, [&](int64_t first, int64_t end) {
      for (int64_t head = first_head + first; head < first_head + end; ++head) {
        const int64_t own = kv_head_of(head) - first_kv_head;
        const Tensor signs = of_queries.sampling.projection(head * dim_, dim_);
        add_head(sample, head, {keys[own], signs}, {values[own], signs});
      }
    });
  }

  void add_head(const Sample& sample, int64_t head, const Head& k, const Head& v) {
    if (sample.d_out.defined()) return add_gradients(sample, head, k, v);
    const Tensor out = own_part(of_queries.values[Sampled::kGroups], sample, head);
    const Tensor variances = own_part(of_queries.squares[Sampled::kGroups], sample, head);
    for_each_block(sample, [&](const Block& block) {
      const Tensor queries = block.of_queries(sample.q.select(1, head)).to(at::kDouble);
      const Tensor p = probabilities(block, queries, k);
      block.of_queries(out).copy_(p.mm(block.of_keys(v.groups)));
      to_weights(p);
      block.of_queries(variances).copy_(
          p.mm(block.of_keys(v.group_squares)).mul_(relative_variances(queries, k)));
    });
  }

  /// Turns the probabilities' gradients into the scores', and returns the variances of those. Each is a
  /// difference from the row's mean, which a kernel takes from its stored output: `stored_means`.
  Tensor to_score_gradients(const Tensor& p, const Tensor& dp, const Tensor& relative,
                            const Tensor& stored_means, const Tensor& dp_variances) const {
    Tensor variances = at::empty(p.sizes(), at::kDouble);
    const int64_t keys = p.size(1);
    for (int64_t i = 0; i < p.size(0); ++i) {
      const double* weights = data_of(p) + i * keys;
      double* gradients = data_of(dp) + i * keys;
      double* row = data_of(variances) + i * keys;
      double mean = 0;
      double mean_square = 0;
#pragma omp simd reduction(+ : mean, mean_square)
      for (int64_t j = 0; j < keys; ++j) {
        mean += weights[j] * gradients[j];
        mean_square += weights[j] * gradients[j] * gradients[j];
      }
      const double of_probability = data_of(relative)[i];
      const double of_difference = std::pow(data_of(stored_means)[i] - mean, 2) / kSharedWeight +
                                   roundoff_ * roundoff_ * mean_square + data_of(dp_variances)[i];
      for (int64_t j = 0; j < keys; ++j) {
        const double difference = gradients[j] - mean;
        gradients[j] = scale_ * weights[j] * difference;
        row[j] = scale_ * scale_ * weights[j] * (weights[j] + kSharedWeight) *
                 (of_probability * difference * difference + of_difference);
      }
    }
    return variances;
  }

  void add_gradients(const Sample& sample, int64_t head, const Head& k, const Head& v) {
    const int64_t kv_head = kv_head_of(head);
    const Tensor signs = of_keys->sampling.projection(kv_head * dim_, dim_);
    const Tensor ones = signs * signs;
    const Tensor dq = own_part(of_queries.values[Sampled::kGroups], sample, head);
    const Tensor dq_variances = own_part(of_queries.squares[Sampled::kGroups], sample, head);
    // The gradients of K and V, each with its variances.
    const Tensor sums = at::zeros({2, 2, sample.length, dim_ / group_}, at::kDouble);
    const Tensor mean_query = at::zeros({1, dim_}, at::kDouble);
    // fp32 operands may be truncated to TF32, and bf16 ones are only summed in fp32.
    const double of_terms = op_.q.scalar_type() == at::kFloat ? roundoff_ * roundoff_ : 0x1p-40;
    for_each_block(sample, [&](const Block& block) {
      const auto rows = [&](const Tensor& x) { return block.of_queries(x.select(1, head)).to(at::kDouble); };
      const Tensor queries = rows(sample.q);
      mean_query.add_(queries.sum(0), 1 / static_cast<double>(sample.length));
      const Tensor d_out = rows(sample.d_out);
      const Tensor d_out_squares = d_out * d_out;
      const Tensor relative = relative_variances(queries, k);
      const Tensor p = probabilities(block, queries, k);
      const Tensor ds = d_out.mm(block.of_keys(v.values).t());
      const Tensor variances = to_score_gradients(p, ds, relative, (d_out * rows(sample.out)).sum(1),
                                                  d_out_squares.mm(v.largest_squares).mul_(of_terms));
      block.of_queries(dq).copy_(ds.mm(block.of_keys(k.groups)));
      block.of_queries(dq_variances).copy_(variances.mm(block.of_keys(k.group_squares)));
      block.of_keys(sums[0][0]).addmm_(ds.t(), queries.mm(signs));
      block.of_keys(sums[0][1]).addmm_(variances.t(), (queries * queries).mm(ones));
      block.of_keys(sums[1][0]).addmm_(p.t(), d_out.mm(signs));
      to_weights(p);
      block.of_keys(sums[1][1]).addmm_(p.t(), d_out_squares.mm(ones).mul_(relative));
    });
    // A key that is rounded after scaling shifts its scores alike, and each head's part may be rounded.
    const double shared = relative_variances(mean_query, k).item<double>();
    const std::lock_guard lock(mutex_);
    for (int64_t i = 0; const Sampled* total : {&*of_keys, &*of_values}) {
      const Tensor part = sums[i++];
      own_part(total->values[Sampled::kGroups], sample, kv_head).add_(part[0]);
      own_part(total->squares[Sampled::kGroups], sample, kv_head)
          .add_(part[1])
          .addcmul_(part[0], part[0], shared);
    }
  }

  /// The first keys' gradients would need every query.
  void leave_middle_unchecked(const Sample& sample) const {
    const auto leave = [&](const Sampled& sums, int64_t first) {
      sums.squares[Sampled::kGroups]
          .slice(0, sample.first + first, sample.first + sample.tail)
          .fill_(INFINITY);
    };
    leave(of_queries, block_);
    if (!of_keys) return;
    leave(*of_keys, 0);
    leave(*of_values, 0);
  }

  const Attention& op_;
  int64_t dim_;
  int64_t group_;
  int64_t block_;
  double scale_;
  double roundoff_;  ///< of the operands of its GEMMs
  std::mutex mutex_;

 public:
  Sampled of_queries;  ///< the output, or else the queries' gradient
  std::optional<Sampled> of_keys;
  std::optional<Sampled> of_values;
};

Check check_of(const char* name, Direction direction, const Tensor& result, const Sampled& expected,
               const Tolerance& tolerance) {
  return {name, direction, [=, &result] { return score(as_matrix(by_token(result)), expected, tolerance); }};
}

}  // namespace

Checks check_attention(const Attention& op) {
  const AttentionSums sums(op, {});
  return {check_of("out", Direction::forward, op.out, sums.of_queries, sums.tolerance())};
}

Checks check_attention(const AttentionBackward& op) {
  const AttentionSums sums(op, op.d_out);
  return {check_of("dq", Direction::backward, op.dq, sums.of_queries, sums.tolerance()),
          check_of("dk", Direction::backward, op.dk, *sums.of_keys, sums.tolerance()),
          check_of("dv", Direction::backward, op.dv, *sums.of_values, sums.tolerance())};
}

}  // namespace accelbench::audit
