#!/usr/bin/env bash
# The engine's ROCm-only code parses against LibTorch's headers, as PyTorch's own tool converts them for ROCm.
# With ACCELBENCH_REAL_ROCM_HEADERS=ON, the headers of ROCm and Gloo are real ones, from Debian's unreleased suites.
set -euo pipefail
# shellcheck source=tests/cross/common.sh
source "$(dirname "$0")/common.sh"

torch=$(libtorch_for cuda)
include=$work/include
"$root/.deps/venv/bin/python" -B "$root/tests/cross/hipify_headers.py" "$torch" "$work" >/dev/null

# LibTorch's headers name only these types of ROCm's libraries, and RCCL's interface is NCCL's.
write_stand_ins() {
  local names library
  mkdir -p "$include"/{hip,rccl,hipblas,hipblaslt,hipsparse,hipsolver}
  touch "$include/hip/hip_fp16.h"
  for names in blas:blas blaslt:blasLt sparse:sparse solver:solverDn; do
    library=hip${names%:*}
    echo "using hip${names#*:}Handle_t = void*; using ${library}Status_t = int;" >"$include/$library/$library.h"
  done
  sed 's,<cuda_runtime.h>,<hip/hip_runtime.h>,; /#include <cuda_/d; s/cudaStream_t/hipStream_t/g' \
    "$torch/../nvidia/nccl/include/nccl.h" >"$include/rccl/rccl.h"
}

# Unpacks them into the work folder, with lists and a status of its own, so the system's apt is left as it is.
fetch_real_headers() (
  mkdir -p "$work/apt/lists/partial"
  cd "$work/apt"
  # shellcheck disable=SC2016  # apt expands it
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sort -u | head -n 1)
  [[ -n $mirror ]] || fail "The real headers need Debian's apt, after apt-get update."
  for suite in sid experimental; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
  done >sources.list
  touch status
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::Cache=$PWD"
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::State::Status=$PWD/status" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" download -t experimental libamdhip64-dev librccl-dev libhip{blas,blas-common,blaslt,sparse,solver}-dev libgloo-dev
  for package in *.deb; do
    echo "$package"
    dpkg-deb -x "$package" "$work/real"
  done
)

if [[ ${ACCELBENCH_REAL_ROCM_HEADERS:-} == ON ]]; then
  fetch_real_headers
  others=(-isystem "$work/real/usr/include")
else
  write_stand_ins
  others=(-isystem "$HIP_INCLUDE_DIR" -isystem "$root/src/engine/parallel/gloo_stand_ins")
fi

"$CXX" -std=c++20 -fsyntax-only -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror \
  -DAT_PER_OPERATOR_HEADERS -DUSE_ROCM -D__HIP_PLATFORM_AMD__=1 -DUSE_C10D_NCCL -DUSE_C10D_GLOO -DHIPBLAS_V2 \
  -I"$root" -I"$root/src" -I"$root/include" -isystem "$include" -isystem "$torch/include" \
  -isystem "$torch/include/torch/csrc/api/include" "${others[@]}" \
  "$root"/src/engine/{gpu/present,gpu/nccl,parallel/c10d_mesh,runtime}.cpp "$root"/src/vendor/gpu/*.cpp
