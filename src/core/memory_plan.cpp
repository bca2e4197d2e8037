#include "core/memory_plan.hpp"

#include <algorithm>
#include <functional>

#include "core/model_layout.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

constexpr double kRuntimeBytes = 256.0 * 1024 * 1024;

double real(int64_t value) { return static_cast<double>(value); }

double temporary_bytes(const Job& job, bool on_gpu, double activation_bytes) {
  const ModelConfig& model = job.model.config;
  const double tokens = real(job.micro_batch_tokens());
  const bool is_reference = job.execution.kernels == Kernels::reference;
  double bytes = 0;
  if (activation_bytes == 2) {
    // A weight's gradient may be made in bf16 before it is added, or an operand copied to another type.
    const int64_t widest = std::max(2 * model.mlp_width, model.qkv_width());
    bytes += 4 * real(model.width * std::max(model.vocab, widest));
    // A CPU without bf16 instructions multiplies fp32 copies.
    if (!on_gpu)
      bytes += 2 * 4 * std::max(real(logit_chunk_tokens(job) * model.vocab), tokens * real(widest));
  }
  if (is_reference) {
    // Plain operators work on fp32 copies.
    bytes += 4 * std::max(2 * real(logit_chunk_tokens(job) * model.vocab),
                          6 * tokens * real(std::max(model.mlp_width, model.width)));
  }
  const double scores = real(job.seq_len) * real(job.seq_len);
  const bool has_window =
      std::ranges::any_of(model.windows, [&](int64_t window) { return window != 0 && window < job.seq_len; });
  // LibTorch's attention takes a window as a dense mask.
  if (has_window && (is_reference || on_gpu)) bytes += 3 * activation_bytes * scores;
  if (job.execution.attention == AttentionKernel::math)
    bytes += 4 * scores * real(job.batch_size * model.heads * (model.layers + 2));
  return bytes + 4 * 2 * tokens * real(model.qkv_width());  // attention's own sums
}

/// The largest value in [1, most] that `fits`, or 0.
int64_t largest_that(int64_t most, const std::function<bool(int64_t)>& fits) {
  int64_t low = 0;
  while (low < most) {
    const int64_t middle = (low + most + 1) / 2;
    if (fits(middle)) {
      low = middle;
    } else {
      most = middle - 1;
    }
  }
  return low;
}

}  // namespace

MemoryPlan plan_memory(const Job& job, bool on_gpu) {
  const ModelConfig& model = job.model.config;
  const Precision precision = job.execution.precision;
  const double state_bytes = precision == Precision::bf16_pure ? 2 : 4;
  const double activation_bytes = precision == Precision::fp32 ? 4 : 2;
  const double parameters = real(parameter_count(model));
  const double tokens = real(job.micro_batch_tokens());

  const int64_t mlp_width = model.mlp_width * std::max<int64_t>(model.active_experts, 1);
  const int64_t qkv_width = model.qkv_width() * (model.qk_norm ? 2 : 1);
  const double saved_per_block = real(4 * model.width + qkv_width + model.query_width() + 3 * mlp_width);
  const double shared_by_blocks = real(5 * model.width + qkv_width + model.query_width() + mlp_width);
  const double logits = real(logit_chunk_tokens(job) * model.vocab);
  const double step_tokens = real(job.global_batch()) * real(job.seq_len);
  return {
      .weights = parameters * (state_bytes + (state_bytes == activation_bytes ? 0 : activation_bytes)),
      .gradients = parameters * state_bytes,
      .optimiser = parameters * 2 * state_bytes,
      .activations =
          tokens * real(model.layers) * (saved_per_block * activation_bytes + 4 * real(model.heads + 2)),
      .workspace = (tokens * shared_by_blocks + logits) * activation_bytes +
                   4 * sizeof(int64_t) * step_tokens + temporary_bytes(job, on_gpu, activation_bytes) +
                   kRuntimeBytes,
  };
}

std::string what_would_fit(const Job& job, bool on_gpu, double available_bytes) {
  std::vector<std::string> remedies;
  const auto try_lowering = [&](const char* option, int64_t current, void (*set)(Job&, int64_t)) {
    const int64_t value = largest_that(current, [&](int64_t trial) {
      Job changed = job;
      set(changed, trial);
      return plan_memory(changed, on_gpu).total() <= available_bytes;
    });
    if (value > 0) remedies.push_back(concat(option, " ", value));
  };
  try_lowering("--layers", job.model.config.layers,
               [](Job& j, int64_t value) { j.model.keep_layers(value); });
  try_lowering("--batch-size", job.batch_size, [](Job& j, int64_t value) { j.batch_size = value; });
  try_lowering("--seq-len", job.seq_len, [](Job& j, int64_t value) { j.seq_len = value; });

  Job pure = job;
  pure.execution.precision = Precision::bf16_pure;
  if (plan_memory(pure, on_gpu).total() <= available_bytes) remedies.emplace_back("--precision bf16-pure");
  if (!remedies.empty()) return concat("It would fit with ", join(remedies, ", or "), ".");

  Job least = job;
  least.model.keep_layers(1);
  least.batch_size = 1;
  least.seq_len = std::min<int64_t>(job.seq_len, 512);
  for (const Precision precision : {job.execution.precision, Precision::bf16_pure}) {
    least.execution.precision = precision;
    if (plan_memory(least, on_gpu).total() > available_bytes) continue;
    return concat("It would fit with --layers 1 --batch-size 1 --seq-len ", least.seq_len, " --precision ",
                  name_of(precision), ".");
  }
  return "Not even one layer would fit: choose a narrower model, such as --model smollm2-135m.";
}

}  // namespace accelbench
