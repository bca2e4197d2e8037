// The glue between tensors and a set of kernels, the same for a CPU and a GPU.
#include <ATen/ops/empty.h>

#include "engine/gpu/gpu.hpp"
#include "engine/ops/kernel_operands.hpp"
#include "engine/ops/library_backend.hpp"
#include "util/limits.hpp"

namespace accelbench {
namespace {

kernels::Fp8Format fp8_format_of(const Tensor& tensor) {
  switch (tensor.scalar_type()) {
    case at::kFloat8_e4m3fn:
      return kernels::Fp8Format::e4m3;
    case at::kFloat8_e5m2:
      return kernels::Fp8Format::e5m2;
    case at::kFloat8_e4m3fnuz:
      return kernels::Fp8Format::e4m3_fnuz;
    case at::kFloat8_e5m2fnuz:
      return kernels::Fp8Format::e5m2_fnuz;
    default:
      C10_THROW_ERROR(Error, "a kernel got no 8-bit type to round to");
  }
}

static_assert(limits::kExperts <= kernels::kMostExperts);

kernels::Activation activation_of(Activation activation) {
  return activation == Activation::silu ? kernels::Activation::silu : kernels::Activation::gelu_tanh;
}

kernels::RoutingShape routing_shape(const auto& op) {
  return {op.picks.size(0), op.probabilities.size(1), op.picks.size(1)};
}

int64_t scratch_floats_for(const kernels::KernelSet& kernels, at::IntArrayRef summed_widths) {
  int64_t floats = kernels.scratch_floats(1);
  for (const int64_t size : summed_widths) floats = std::max(floats, kernels.scratch_floats(size));
  return floats;
}

class FusedBackend final : public LibraryBackend {
 public:
  FusedBackend(Libraries libraries, const kernels::KernelSet& kernels, at::Device device,
               at::IntArrayRef summed_widths)
      : LibraryBackend(std::move(libraries)),
        kernels_(kernels),
        scratch_(
            at::empty({scratch_floats_for(kernels, summed_widths)}, at::device(device).dtype(at::kFloat))) {}

  void run(Op& op) override {
    std::visit([this](auto& held) { this->compute(held); }, op);
  }

  using LibraryBackend::compute;

  void compute(const EmbeddingBackward& op) {
    kernels_.embedding_backward({.dtype = dtype_of(op.dy),
                                 .grad_dtype = dtype_of(op.table_grad),
                                 .tokens = op.dy.size(0),
                                 .hidden_size = op.dy.size(1),
                                 .dy = dense(op.dy),
                                 .sorted_ids = dense<int64_t>(op.sorted_ids),
                                 .positions = dense<int64_t>(op.positions),
                                 .padding_id = op.padding_id,
                                 .table_grad = dense(op.table_grad)},
                                launch());
  }

  void compute(const RmsNorm& op) {
    kernels_.rms_norm_forward({.dtype = dtype_of(op.x),
                               .shape = row_shape(op.x),
                               .x = rows_of(op.x),
                               .sublayer_output = rows_of(op.sublayer_output),
                               .weight = dense(op.weight),
                               .epsilon = static_cast<float>(op.epsilon),
                               .sum = rows_of(op.sum),
                               .y = rows_of(op.y),
                               .rstd = dense<float>(op.rstd),
                               .weight_offset = static_cast<float>(op.weight_offset)},
                              launch());
  }

  void compute(const RmsNormBackward& op) {
    require_scratch(op.x.size(-1));
    kernels_.rms_norm_backward({.dtype = dtype_of(op.x),
                                .grad_dtype = dtype_of(op.weight_grad),
                                .shape = row_shape(op.x),
                                .dy = rows_of(op.dy),
                                .x = rows_of(op.x),
                                .weight = dense(op.weight),
                                .rstd = dense<float>(op.rstd),
                                .dx = rows_of(op.dx),
                                .accumulate_dx = op.accumulate_dx,
                                .weight_grad = dense(op.weight_grad),
                                .weight_offset = static_cast<float>(op.weight_offset)},
                               launch());
  }

  void compute(const Rope& op) {
    op.for_each_source([&](const Tensor& source, const Tensor& heads) {
      kernels_.rope(
          {dtype_of(source), row_shape(source), rows_of(source), rows_of(heads), op.cos.size(0),
           dense<float>(op.cos), dense<float>(op.sin), op.inverse, source.size(2) - 2 * op.cos.size(1)},
          launch());
    });
  }

  void compute(const Swiglu& op) {
    kernels_.swiglu_forward({dtype_of(op.y), op.y.size(0), op.y.size(1), dense(op.gate_up), dense(op.y),
                             activation_of(op.activation), dense<float>(op.row_weights)},
                            launch());
  }

  void compute(const SwigluBackward& op) {
    kernels_.swiglu_backward(
        {dtype_of(op.dy), op.dy.size(0), op.dy.size(1), dense(op.dy), dense(op.gate_up),
         activation_of(op.activation), dense<float>(op.row_weights), dense<float>(op.row_weight_grads)},
        launch());
  }

  void compute(const Route& op) {
    kernels_.route({dtype_of(op.logits), routing_shape(op), dense(op.logits), op.normalises, op.is_balanced,
                    dense<float>(op.probabilities), dense<int32_t>(op.picks), dense<float>(op.weights)},
                   launch());
  }

  void compute(const SortPicks& op) {
    require_scratch(op.ends.numel());
    kernels_.sort_picks({routing_shape(op), dense<int32_t>(op.picks), dense<float>(op.weights),
                         dense<float>(op.probabilities), dense<int64_t>(op.is_real), dense<int32_t>(op.rows),
                         dense<int32_t>(op.ends), dense<float>(op.row_weights), dense<float>(op.load)},
                        launch());
  }

  void compute(const Dispatch& op) {
    kernels_.dispatch({dtype_of(op.x), op.rows.size(0), op.rows.size(1), op.x.size(1), dense(op.x),
                       dense<int32_t>(op.rows), dense(op.y)},
                      launch());
  }

  void compute(const Combine& op) {
    kernels_.combine({dtype_of(op.x), op.rows.size(0), op.rows.size(1), op.x.size(1), dense(op.x),
                      dense<int32_t>(op.rows), dense(op.y), op.accumulates},
                     launch());
  }

  void compute(const RouteBackward& op) {
    kernels_.route_backward(
        {dtype_of(op.d_logits), routing_shape(op), op.normalises, dense<float>(op.probabilities),
         dense<int32_t>(op.picks), dense<float>(op.weights), dense<int32_t>(op.rows),
         dense<float>(op.row_weight_grads), dense<float>(op.probability_grad), dense<int64_t>(op.is_real),
         dense(op.d_logits)},
        launch());
  }

  void compute(const CrossEntropy& op) {
    kernels_.cross_entropy({dtype_of(op.logits), op.logits.size(0), op.logits.size(1), dense(op.logits),
                            dense<int64_t>(op.targets), dense<float>(op.grad_scale), dense<float>(op.losses)},
                           launch());
  }

  void compute(const SumSquares& op) {
    kernels_.sum_squares({dtype_of(op.x), op.x.numel(), dense(op.x), dense<float>(op.total)}, launch());
  }

  void compute(const AdamW& op) {
    kernels_.adamw({.dtype = dtype_of(op.weight),
                    .count = op.weight.numel(),
                    .weight = dense(op.weight),
                    .grad = dense(op.grad),
                    .first_moment = dense(op.first_moment),
                    .second_moment = dense(op.second_moment),
                    .bf16_copy = dense(op.bf16_copy),
                    .factors = static_cast<const kernels::AdamFactors*>(dense(op.factors)),
                    .clip = dense<float>(op.clip),
                    .one_minus_beta1 = static_cast<float>(1 - op.constants.beta1),
                    .one_minus_beta2 = static_cast<float>(1 - op.constants.beta2),
                    .epsilon = static_cast<float>(op.constants.epsilon)},
                   launch());
  }

  void compute(const Quantise& op) {
    kernels_.quantise({.dtype = dtype_of(op.x),
                       .format = fp8_format_of(op.plain.defined() ? op.plain : op.transposed),
                       .rows = op.x.size(0),
                       .columns = op.x.size(1),
                       .x = dense(op.x),
                       .plain = dense(op.plain),
                       .transposed = dense(op.transposed),
                       .scale = dense<float>(op.scale)},
                      launch());
  }

  void compute(const FillWeights& op) {
    kernels_.fill_weights({dtype_of(op.out), op.out.numel(), dense(op.out), op.key, op.first_index,
                           static_cast<float>(op.stddev)},
                          launch());
  }

 private:
  void require_scratch(int64_t width) const {
    TORCH_CHECK(kernels_.scratch_floats(width) <= scratch_.numel(), "a kernel got too little scratch memory");
  }

  kernels::Launch launch() const {
    return {scratch_.is_cpu() ? nullptr : current_gpu_stream(scratch_.device()),
            static_cast<float*>(scratch_.data_ptr())};
  }

  const kernels::KernelSet& kernels_;
  Tensor scratch_;
};

}  // namespace

std::unique_ptr<Backend> fused_backend(Libraries libraries, const kernels::KernelSet& kernels,
                                       at::Device device, at::IntArrayRef summed_widths) {
  return std::make_unique<FusedBackend>(std::move(libraries), kernels, device, summed_widths);
}

}  // namespace accelbench
