#!/usr/bin/env bash
# The engine's ROCm-only code parses against LibTorch's headers, as PyTorch's own tool converts them for ROCm.
set -euo pipefail
# shellcheck source=tests/cross/common.sh
source "$(dirname "$0")/common.sh"

torch=$(libtorch_for cuda)
include=$work/include
"$root/.deps/venv/bin/python" -B "$root/tests/cross/hipify_headers.py" "$torch" "$work" >/dev/null

# Stand-ins for ROCm's libraries: LibTorch's headers name only these types, and RCCL's interface is NCCL's.
mkdir -p "$include"/{hip,rccl,hipblas,hipblaslt,hipsparse,hipsolver}
touch "$include/hip/hip_fp16.h"
for names in blas:blas blaslt:blasLt sparse:sparse solver:solverDn; do
  library=hip${names%:*}
  echo "using hip${names#*:}Handle_t = void*; using ${library}Status_t = int;" >"$include/$library/$library.h"
done
sed 's,<cuda_runtime.h>,<hip/hip_runtime.h>,; /#include <cuda_/d; s/cudaStream_t/hipStream_t/g' \
  "$torch/../nvidia/nccl/include/nccl.h" >"$include/rccl/rccl.h"

"$CXX" -std=c++20 -fsyntax-only -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror \
  -DAT_PER_OPERATOR_HEADERS -DUSE_ROCM -D__HIP_PLATFORM_AMD__=1 -DUSE_C10D_NCCL -DHIPBLAS_V2 \
  -I"$root" -I"$root/src" -I"$root/include" -isystem "$include" -isystem "$torch/include" \
  -isystem "$torch/include/torch/csrc/api/include" -isystem "$HIP_INCLUDE_DIR" \
  "$root"/src/engine/{gpu/present,gpu/nccl,runtime}.cpp
