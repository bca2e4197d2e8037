#include "engine/checks/step_kernels.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_strided.h>

#include "engine/model/decoder.hpp"

namespace accelbench {
namespace {

/// Keeps the largest call of each kernel in each direction.
struct Recorder final : Backend {
  void run(Op& op) override {
    if (auto* attention = std::get_if<Attention>(&op))
      attention->out = at::empty(attention->q.sizes(), attention->q.options()).flatten(2).flatten(0, 1);
    if (flops_of(op) > 0 || std::holds_alternative<Embedding>(op)) return;
    const auto is_same = [&](const Op& other) {
      return other.index() == op.index() && kernel_name(other) == kernel_name(op);
    };
    const auto known = std::ranges::find_if(ops, is_same);
    if (known == ops.end()) {
      ops.push_back(op);
    } else if (bytes_of(op) > bytes_of(*known)) {
      *known = op;
    }
  }

  std::vector<Op> ops;
};

std::vector<Op> record_step(const Job& job, Runtime runtime) {
  runtime.device = at::kMeta;
  Recorder recorder;
  const JobLayout layout(job);
  const std::vector<ParameterGroup> groups = allocate_parameters(layout, job.execution.precision, 0, runtime);
  FsdpUnits units(layout, groups, job.execution, {});
  const auto shaped = [](at::IntArrayRef sizes, at::ScalarType type) {
    return at::empty(sizes, at::device(at::kMeta).dtype(type));
  };
  const int64_t tokens = job.micro_batch_tokens();
  const Tensor ids = shaped({tokens}, at::kLong);
  const Tensor scalar = shaped({}, at::kFloat);
  PhaseClock untimed;
  Decoder(job, units, recorder, runtime)
      .train({.ids = ids,
              .targets = ids,
              .losses = shaped({tokens}, at::kFloat),
              .sorted_ids = ids,
              .sorted_from = ids,
              .is_real = ids},
             scalar, untimed);

  // A whole layer's state would fill the device, so these get as many elements as its widest activation.
  const int64_t width = job.model.spec.typical_layer().mlp.intermediate_size;
  const Tensor state = shaped({tokens * width}, groups.back().master.scalar_type());
  const Tensor copy = groups.back().bf16_copy.defined() ? shaped(state.sizes(), at::kBFloat16) : Tensor();
  recorder.call(SumSquares{{}, state, scalar});
  recorder.call(AdamW{{}, state, state, state, state, copy, shaped({3}, at::kFloat), scalar});
  if (job.execution.precision == Precision::fp8) {
    recorder.call(Quantise{{},
                           shaped({tokens, width}, at::kBFloat16),
                           shaped({tokens, width}, runtime.fp8.values),
                           shaped({width, tokens}, runtime.fp8.values),
                           scalar});
  }
  return recorder.ops;
}

void deal_picks_in_turn(Op& op, int64_t experts) {
  for (const Operand& operand : operands_of(op)) {
    const Tensor& x = *operand.tensor;
    const std::string_view name = operand.name;
    if (name == "is_real") x.fill_(1);
    if (name != "picks" && name != "rows") continue;
    const Tensor picks =
        std::get<0>(at::arange(x.numel(), at::kLong).remainder(experts).view(x.sizes()).sort(1));
    x.copy_(
        name == "picks"
            ? picks
            : picks.flatten().argsort(/*stable=*/true, 0, /*descending=*/false).argsort().view(x.sizes()));
  }
}

Tensor room_like(const Tensor& x, at::Device device) {
  return at::empty_strided(x.sizes(), x.strides(), x.options().device(device));
}

}  // namespace

void for_each_step_kernel(const Job& job, const Runtime& runtime,
                          const std::function<void(const Op&)>& visit) {
  const auto filled = [&](const Tensor& shape) -> Tensor {
    Tensor x = room_like(shape, runtime.device);
    if (x.is_floating_point()) return x.element_size() == 1 ? x : x.uniform_(0.5, 1);
    // Ascending, and valid as a token, a target and a position.
    const int64_t count = x.numel();
    return x.copy_(at::arange(count, at::kLong)
                       .mul_(std::min(count, job.model.spec.vocab_size))
                       .floor_divide_(count)
                       .view(x.sizes()));
  };
  for (const Op& shapes : record_step(job, runtime)) {
    Op op = with_operands(shapes, filled);
    deal_picks_in_turn(op, job.model.spec.typical_layer().mlp.experts());
    visit(op);
  }
}

Op copy_of(const Op& op) {
  return with_operands(op, [](const Tensor& x) -> Tensor { return room_like(x, x.device()).copy_(x); });
}

}  // namespace accelbench
