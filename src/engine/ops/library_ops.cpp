#include "engine/ops/library_ops.hpp"

#include <ATen/ops/index_select.h>

namespace accelbench {

void LibraryOps::embedding(const Embedding& op) {
  Tensor y = op.y;
  at::index_select_out(y, op.table, 0, op.ids);
}

}  // namespace accelbench
