#include "kernels/cpu/isa_set.hpp"
#include "kernels/cpu/loops.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {
namespace {

/// weights(i, lanes), which loads them and adds the offset.
template <typename T, bool kHasOffset, typename Op>
auto weights_of(const Op& args) {
  return [weight = static_cast<const T*>(args.weight), offset = args.weight_offset](int64_t i, int64_t n) {
    return kHasOffset ? load(weight + i, n) + offset : load(weight + i, n);
  };
}

template <typename T, bool kHasOffset>
void forward_row(const RmsNormForward& args, int64_t row) {
  const int64_t width = args.shape.dim;
  const T* input = row_of<T>(args.x, args.shape, row);
  if (args.sublayer_output.data != nullptr) {
    const T* sublayer_output = row_of<T>(args.sublayer_output, args.shape, row);
    T* sum = row_of<T>(args.sum, args.shape, row);
    for_each_vector(width, [=](int64_t i, int64_t n) {
      store(sum + i, load(input + i, n) + load(sublayer_output + i, n), n);
    });
    input = sum;
  }
  const auto squares = static_cast<float>(sum_of_squares(input, width));
  const float rstd = 1.0F / __builtin_sqrtf(squares / static_cast<float>(width) + args.epsilon);
  args.rstd[row] = rstd;

  const auto weights = weights_of<T, kHasOffset>(args);
  T* y = row_of<T>(args.y, args.shape, row);
  for_each_vector(width,
                  [=](int64_t i, int64_t n) { store(y + i, load(input + i, n) * rstd * weights(i, n), n); });
}

template <typename T, bool kHasOffset>
void backward_row(const RmsNormBackward& args, int64_t row, float* weight_grad_part) {
  const int64_t width = args.shape.dim;
  const T* dy = row_of<T>(args.dy, args.shape, row);
  const T* x = row_of<T>(args.x, args.shape, row);
  const auto weights = weights_of<T, kHasOffset>(args);
  const float rstd = args.rstd[row];

  Vec along_x{};
  for_each_vector(width, [&](int64_t i, int64_t n) {
    const Vec product = load(dy + i, n) * (load(x + i, n) * rstd);
    store(weight_grad_part + i, load(weight_grad_part + i, n) + product, n);
    along_x += product * weights(i, n);
  });
  const float projection = sum_lanes(along_x) / static_cast<float>(width) * rstd;

  T* dx = row_of<T>(args.dx, args.shape, row);
  const bool accumulate = args.accumulate_dx;
  for_each_vector(width, [=](int64_t i, int64_t n) {
    const Vec grad = (load(dy + i, n) * weights(i, n) - load(x + i, n) * projection) * rstd;
    store(dx + i, accumulate ? load(dx + i, n) + grad : grad, n);
  });
}

}  // namespace

void rms_norm_forward(const RmsNormForward& args, Launch /*launch*/) {
  with_type_and_flag(args.dtype, args.weight_offset != 0, [&]<typename T, bool kHasOffset>() {
    for_each_row(args.shape.tokens * args.shape.heads, args.shape.dim,
                 [&](int64_t row) { forward_row<T, kHasOffset>(args, row); });
  });
}

void rms_norm_backward(const RmsNormBackward& args, Launch launch) {
  const int64_t rows = args.shape.tokens * args.shape.heads;
  const int64_t width = args.shape.dim;
  const int64_t parts = least(kReductionParts, rows);
  with_types(args.dtype, args.grad_dtype, [&]<typename T, typename Grad>() {
    for_each_task(parts, [&](int64_t part) {
      float* partial = launch.scratch + part * width;
      __builtin_memset(partial, 0, width * sizeof(float));
      for (int64_t row = rows * part / parts; row < rows * (part + 1) / parts; ++row) {
        if (args.weight_offset != 0) {
          backward_row<T, true>(args, row, partial);
        } else {
          backward_row<T, false>(args, row, partial);
        }
      }
    });
    auto* weight_grad = static_cast<Grad*>(args.weight_grad);
    for_each_vector(width, [&](int64_t i, int64_t n) {
      Vec total{};
      for (int64_t part = 0; part < parts; ++part) total += load(launch.scratch + part * width + i, n);
      store(weight_grad + i, load(weight_grad + i, n) + total, n);
    });
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
