#include "engine/ops/library_ops.hpp"

#include <ATen/ops/index_select.h>

namespace accelbench {

void LibraryOps::embedding(const Embedding& op) {
  Tensor y = op.y;
  at::index_select_out(y, op.table, 0, op.ids);
}

float fp8_limit(at::ScalarType type) {
  return type == at::kFloat8_e4m3fn ? 448.0F : type == at::kFloat8_e4m3fnuz ? 240.0F : 57344.0F;
}

}  // namespace accelbench
