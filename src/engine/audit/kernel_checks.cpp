// The formulas of our own kernels, as kernels/kernel_set.hpp gives them.
#include <algorithm>
#include <mutex>
#include <numbers>

#include "engine/audit/row_formula.hpp"
#include "kernels/fp8.hpp"

namespace accelbench::audit {
namespace {

using enum Direction;

double stored_as(at::ScalarType type, double value) {
  const auto narrow = static_cast<float>(value);
  return type == at::kFloat ? narrow : kernels::as_bf16(narrow);
}

/// An activation is x sigmoid(f(x)). These are that sigmoid, and the slope of f.
struct Gate {
  Bounded open;
  Bounded slope;
};

Gate gate_of(Activation activation, double x) {
  constexpr double kCubic = 0.044715;
  const bool is_silu = activation == Activation::silu;
  const double scale = std::sqrt(8 / std::numbers::pi);
  const Bounded argument = is_silu ? Bounded(x) : (Bounded(x) * x * kCubic + 1) * x * scale;
  // Past this, a kernel's sigmoid is 0.
  if (argument.value < -700) return {0.0, 0.0};
  return {Bounded(1) / (Bounded(1) + exp(-argument)),
          is_silu ? Bounded(1) : (Bounded(x) * x * (3 * kCubic) + 1) * scale};
}

std::vector<double> norm_weight(const Tensor& weight, double offset) {
  std::vector<double> values = values_of(weight);
  for (double& value : values) value += offset;
  return values;
}

Checks checks_of(const Embedding& op) {
  const HostMatrix table(op.table);
  return check_rows(
      {op.ids}, {{"y", forward, op.y, true}}, [&](int64_t, const Rows& in, const ResultRows& out) {
        std::vector<double> row(table.columns());
        table.read(std::clamp<int64_t>(static_cast<int64_t>(in[0][0]), 0, op.table.size(0) - 1), row);
        std::ranges::copy(row, out[0].begin());
      });
}

Checks checks_of(const EmbeddingBackward& op) {
  const std::vector<double> ids = values_of(op.sorted_ids);
  const std::vector<double> positions = values_of(op.positions);
  const HostMatrix dy(op.dy);
  return check_rows({op.table_grad}, {{"table_grad", weight_gradient, op.table_grad}},
                    [&](int64_t id, const Rows& in, const ResultRows& out) {
                      std::ranges::copy(in[0], out[0].begin());
                      const auto uses = std::ranges::equal_range(ids, static_cast<double>(id));
                      if (uses.empty() || id == op.padding_id) return;
                      std::vector<Sum> sums(dy.columns());
                      std::vector<double> row(dy.columns());
                      for (const double& use : uses) {
                        dy.read(std::clamp<int64_t>(static_cast<int64_t>(positions[&use - ids.data()]), 0,
                                                    op.dy.size(0) - 1),
                                row);
                        for (size_t i = 0; i < row.size(); ++i) sums[i] += row[i];
                      }
                      for (size_t i = 0; i < row.size(); ++i) {
                        sums[i] += in[0][i];
                        out[0][i] = sums[i].total();
                      }
                    });
}

Checks checks_of(const RmsNorm& op) {
  const std::vector<double> weight = norm_weight(op.weight, op.weight_offset);
  const size_t dim = weight.size();
  const at::ScalarType type = op.x.scalar_type();
  return check_rows(
      {op.x, op.sublayer_output},
      {{"sum", forward, op.sublayer_output.defined() ? op.sum : Tensor()},
       {"rstd", forward, op.rstd},
       {"y", forward, op.y}},
      [&](int64_t, const Rows& in, const ResultRows& out) {
        for (size_t i = 0; i < out[0].size(); ++i) out[0][i] = Bounded(in[0][i]) + in[1][i];
        const auto x = [&](size_t i) { return in[1].empty() ? in[0][i] : stored_as(type, out[0][i].value); };
        for (size_t head = 0; head < out[1].size(); ++head) {
          Sum squares;
          for (size_t i = head * dim; i < (head + 1) * dim; ++i) squares += Bounded(x(i)) * x(i);
          const Bounded rstd = Bounded(1) / sqrt(squares.total() / static_cast<double>(dim) + op.epsilon);
          out[1][head] = rstd;
          for (size_t i = 0; i < dim; ++i) out[2][head * dim + i] = rstd * x(head * dim + i) * weight[i];
        }
      });
}

Checks checks_of(const RmsNormBackward& op) {
  const std::vector<double> weight = norm_weight(op.weight, op.weight_offset);
  const size_t dim = weight.size();
  const std::vector<Tensor> inputs{op.dy, op.x, op.rstd, op.accumulate_dx ? op.dx : Tensor()};
  const auto normed = [&](const Rows& in, size_t i) { return Bounded(in[1][i]) * in[2][i / dim]; };
  const auto dx = [&](int64_t, const Rows& in, const ResultRows& out) {
    for (size_t first = 0; first < out[0].size(); first += dim) {
      const auto d_normed = [&](size_t i) { return Bounded(in[0][first + i]) * weight[i]; };
      Sum products;
      for (size_t i = 0; i < dim; ++i) products += d_normed(i) * normed(in, first + i);
      const Bounded mean = products.total() / static_cast<double>(dim);
      for (size_t i = 0; i < dim; ++i) {
        out[0][first + i] = (d_normed(i) - normed(in, first + i) * mean) * in[2][first / dim] +
                            (in[3].empty() ? 0 : in[3][first + i]);
      }
    }
  };
  return check_rows(inputs, {{"dx", backward, op.dx}}, dx) +
         check_sums(inputs, {"weight_grad", weight_gradient, op.weight_grad},
                    [&](const Rows& in, std::span<Sum> sums) {
                      for (size_t i = 0; i < in[0].size(); ++i) sums[i % dim] += normed(in, i) * in[0][i];
                    });
}

Checks checks_of(const LinearBackward& op) {
  if (!op.bias_grad.defined()) return {};
  return check_sums({op.dy}, {"bias_grad", weight_gradient, op.bias_grad},
                    [](const Rows& in, std::span<Sum> sums) {
                      for (size_t i = 0; i < sums.size(); ++i) sums[i] += in[0][i];
                    });
}

Checks checks_of(const Scale& op) {
  return check_rows({op.x}, {{"x", op.site.direction, op.x}},
                    [&](int64_t, const Rows& in, const ResultRows& out) {
                      for (size_t i = 0; i < out[0].size(); ++i) out[0][i] = Bounded(in[0][i]) * op.factor;
                    });
}

Checks checks_of(const Rope& op) {
  const std::vector<double> cosines = values_of(op.cos);
  const std::vector<double> sines = values_of(op.sin);
  const size_t half = op.cos.size(1);
  const size_t dim = op.x.size(2);
  const int64_t length = op.cos.size(0);
  return check_rows(op.sources.empty() ? std::vector{op.x} : op.sources,
                    {{"x", op.inverse ? backward : forward, op.x}},
                    [&](int64_t token, const Rows& in, const ResultRows& out) {
                      const size_t angles = token % length * half;
                      Bounded* rotated = out[0].data();
                      for (const std::span<const double> heads : in) {
                        for (size_t first = 0; first < heads.size(); first += dim, rotated += dim) {
                          std::ranges::copy(heads.subspan(first, dim), rotated);
                          for (size_t i = 0; i < half; ++i) {
                            const Bounded cos = cosines[angles + i];
                            const Bounded sin = op.inverse ? -sines[angles + i] : sines[angles + i];
                            rotated[i] = cos * heads[first + i] - sin * heads[first + half + i];
                            rotated[half + i] = cos * heads[first + half + i] + sin * heads[first + i];
                          }
                        }
                      }
                    });
}

Checks checks_of(const Swiglu& op) {
  return check_rows({op.gate_up, op.row_weights}, {{"y", forward, op.y}},
                    [&](int64_t, const Rows& in, const ResultRows& out) {
                      const size_t size = out[0].size();
                      for (size_t i = 0; i < size; ++i) {
                        out[0][i] = gate_of(op.activation, in[0][i]).open * in[0][i] * in[0][size + i];
                        if (!in[1].empty()) out[0][i] = out[0][i] * in[1][0];
                      }
                    });
}

Checks checks_of(const SwigluBackward& op) {
  return check_rows({op.gate_up, op.dy, op.row_weights},
                    {{"gate_up", backward, op.gate_up}, {"row_weight_grads", backward, op.row_weight_grads}},
                    [&](int64_t, const Rows& in, const ResultRows& out) {
                      const size_t size = in[1].size();
                      Sum of_weight;
                      for (size_t i = 0; i < size; ++i) {
                        const double gate = in[0][i];
                        const auto [open, slope] = gate_of(op.activation, gate);
                        const Bounded dy = in[2].empty() ? in[1][i] : Bounded(in[1][i]) * in[2][0];
                        const Bounded steepness = op.activation == Activation::silu ? gate : slope * gate;
                        out[0][i] = open * ((Bounded(1) - open) * steepness + 1) * in[0][size + i] * dy;
                        out[0][size + i] = open * gate * dy;
                        if (!out[1].empty()) of_weight += open * gate * in[0][size + i] * in[1][i];
                      }
                      if (!out[1].empty()) out[1][0] = of_weight.total();
                    });
}

Checks checks_of(const CrossEntropy& op) {
  const std::vector<double> scale = values_of(op.grad_scale);
  return check_rows(
      {op.logits, op.targets},
      {{"losses", forward, op.losses}, {"logits", backward, scale.empty() ? Tensor() : op.logits}},
      [&](int64_t, const Rows& in, const ResultRows& out) {
        const std::span<const double> logits = in[0];
        const auto target = static_cast<int64_t>(in[1][0]);
        if (target < 0 || target >= std::ssize(logits)) {
          for (const std::span<Bounded> row : out) std::ranges::fill(row, Bounded());
          return;
        }
        const double largest = std::ranges::max(logits);
        Sum total;
        for (size_t i = 0; i < logits.size(); ++i) {
          const Bounded power = exp(Bounded(logits[i]) - largest);
          total += power;
          if (!out[1].empty()) out[1][i] = power;
        }
        const Bounded log_total = log(total.total()) + largest;
        out[0][0] = log_total - logits[target];
        // A kernel may subtract this from each logit, and so inherit its rounding.
        const Bounded share = exp(Bounded(largest) - log_total);
        for (int64_t i = 0; i < std::ssize(out[1]); ++i)
          out[1][i] = (out[1][i] * share - (i == target ? 1 : 0)) * scale[0];
      });
}

Checks checks_of(const SumSquares& op) {
  std::mutex mutex;
  double total = 0;
  for (const Tensor& part : flat_rows(op.x)) {
    for_each_row({part}, [&] {
      return [&](int64_t, const Rows& in) {
        double squares = 0;
#pragma omp simd reduction(+ : squares) simdlen(8)
        for (size_t i = 0; i < in[0].size(); ++i) squares += in[0][i] * in[0][i];
        const std::lock_guard lock(mutex);
        total += squares;
      };
    });
  }
  const double error = kernels::bounds::kOperationError * std::sqrt(kernels::bounds::kLongestChain) * total;
  return check_rows({op.total}, {{"total", update, op.total}},
                    [&](int64_t, const Rows&, const ResultRows& out) { out[0][0] = {total, error}; });
}

struct AdamStep {
  double decay, step_size, inv_sqrt_debias, clip;
  AdamConstants constants;
};

/// Most of a model's elements pass through here, so the bounds are worked out by hand: each counts the fp32
/// operations that lead to it.
void adamw_row(const Rows& in, const ResultRows& out, const AdamStep step) {
  using kernels::bounds::kOperationError;
  const double* weights = in[0].data();
  const double* grads = in[1].data();
  const double* firsts = in[2].data();
  const double* seconds = in[3].data();
  Bounded* new_weights = out[0].data();
  Bounded* new_firsts = out[1].data();
  Bounded* new_seconds = out[2].data();
  const size_t count = in[0].size();
#pragma omp simd
  for (size_t i = 0; i < count; ++i) {
    const double grad = grads[i] * step.clip;
    const double m = firsts[i] + (grad - firsts[i]) * (1 - step.constants.beta1);
    const double v = seconds[i] + (grad * grad - seconds[i]) * (1 - step.constants.beta2);
    const double m_error = 2 * kOperationError * (std::abs(grad) + std::abs(firsts[i]));
    const double rate = step.step_size / (std::sqrt(v) * step.inv_sqrt_debias + step.constants.epsilon);
    new_weights[i].value = weights[i] * step.decay - rate * m;
    new_weights[i].error =
        rate * m_error + kOperationError * (10 * rate * std::abs(m) + 2 * std::abs(weights[i]));
    new_firsts[i].value = m;
    new_firsts[i].error = m_error;
    new_seconds[i].value = v;
    // With a low beta, the new value is a small difference of the old and its change.
    new_seconds[i].error = 7 * kOperationError * (v + seconds[i] * (1 - step.constants.beta2));
  }
}

Checks checks_of(const AdamW& op) {
  const std::vector<double> factors = values_of(op.factors);
  const AdamStep step{factors[0], factors[1], factors[2], values_of(op.clip)[0], op.constants};
  return check_flat({op.weight, op.grad, op.first_moment, op.second_moment},
                    {{"weight", update, op.weight},
                     {"first_moment", update, op.first_moment},
                     {"second_moment", update, op.second_moment},
                     {"bf16_copy", update, op.bf16_copy}},
                    [&](int64_t, const Rows& in, const ResultRows& out) {
                      adamw_row(in, out, step);
                      if (!out[3].empty()) std::ranges::copy(out[0], out[3].begin());
                    });
}

Checks checks_of(const Quantise& op) {
  std::mutex mutex;
  double largest = 0;
  for_each_row({op.x}, [&] {
    return [&](int64_t, const Rows& in) {
      uint32_t bits = 0;
      for (const double value : in[0])
        bits = std::max(bits, kernels::magnitude_bits(static_cast<float>(value)));
      const auto own = kernels::same_bits<float>(bits);
      const std::lock_guard lock(mutex);
      if (own > largest || std::isnan(own)) largest = own;
    };
  });
  const at::ScalarType type = (op.plain.defined() ? op.plain : op.transposed).scalar_type();
  const double limit = type == at::kFloat8_e4m3fn ? 448 : type == at::kFloat8_e4m3fnuz ? 240 : 57344;
  const Bounded scale =
      Bounded(std::max<double>(stored_as(at::kBFloat16, largest), kernels::kLeastQuantisedRange)) / limit;
  const Bounded inverse = Bounded(1) / scale;
  const Direction direction = op.site.direction;
  return check_rows({op.scale}, {{"scale", direction, op.scale}},
                    [&](int64_t, const Rows&, const ResultRows& out) { out[0][0] = scale; }) +
         check_rows({op.x},
                    {{"plain", direction, op.plain},
                     {"transposed", direction, op.transposed.defined() ? op.transposed.t() : Tensor()}},
                    [&](int64_t, const Rows& in, const ResultRows& out) {
                      for (const std::span<Bounded> row : out) {
                        for (size_t i = 0; i < row.size(); ++i)
                          row[i] = inverse * stored_as(at::kBFloat16, in[0][i]);
                      }
                    });
}

Checks checks_of(const FillWeights& op) {
  return check_flat(
      {op.out}, {{"out", forward, op.out, true}}, [&](int64_t first, const Rows&, const ResultRows& out) {
        for (int64_t i = 0; i < std::ssize(out[0]); ++i)
          out[0][i] =
              kernels::seeded_weight(op.key, op.first_index + first + i, static_cast<float>(op.stddev));
      });
}

Checks checks_of(const Linear& /*op*/) { return {}; }
Checks checks_of(const Fp8Gemm& /*op*/) { return {}; }
Checks checks_of(const Attention& op) { return check_attention(op); }
Checks checks_of(const AttentionBackward& op) { return check_attention(op); }

}  // namespace

Checks check_kernel(const Op& op) {
  return std::visit(
      [](const auto& held) {
        if constexpr (requires { check_routing(held); }) {
          return check_routing(held);
        } else {
          return checks_of(held);
        }
      },
      op);
}

}  // namespace accelbench::audit
