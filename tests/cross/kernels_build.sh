#!/usr/bin/env bash
# The kernels build for every default architecture with no spills, link into a g++ program against
# LibTorch's own runtime, and report a launch that fails. The GPU tests' back end links too, and fails likewise.
set -euo pipefail
# shellcheck source=tests/cross/common.sh
source "$(dirname "$0")/common.sh"
backend=$3

configure "$backend" "$root" -DACCELBENCH_WERROR=ON
"$CMAKE" --build "$work/build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

if [[ $backend == cuda ]]; then
  markers=("-arch sm_80" "-arch sm_90" "-arch sm_100")
  runtime="site-packages/nvidia/[^/]*/lib/libcudart"
  reason=.
else
  markers=(amdhsa--gfx90a amdhsa--gfx942 amdhsa--gfx950)
  runtime="torch/lib/libamdhip64"
  reason="the mock has no device"
fi
for source in "$root"/kernels/gpu/*.cu; do
  for marker in "${markers[@]}"; do
    grep -qa -e "$marker" "$work/build/gpu/$(basename "$source" .cu).o" || fail "$source has no code for $marker"
  done
done

if [[ $backend == rocm ]]; then
  for architecture in gfx942 gfx950; do
    assembly=$("$ROCM_PATH/lib/llvm/bin/clang++" -x hip --rocm-path="$ROCM_PATH" --offload-arch=$architecture -std=c++20 -O3 \
      --offload-device-only -S -I"$root" -isystem "$HIP_INCLUDE_DIR" -DACCELBENCH_GPU=rocm "$root/kernels/gpu/quantise.cu" -o -)
    for instruction in v_cvt_pk_fp8_f32 v_cvt_pk_bf8_f32; do
      grep -q $instruction <<<"$assembly" || fail "The code for $architecture has no $instruction."
    done
  done
fi

program=$work/build/launch_without_device
grep "$runtime" <<<"$(env -i "$(command -v ldd)" "$program")" || fail "The program does not load LibTorch's runtime."
# Hiding the devices makes the launch fail on a machine that has one, too.
output=$(env -i CUDA_VISIBLE_DEVICES=-1 "$program") || fail "The program failed: $output"
grep "^$backend: the GPU kernel fill_weights failed to launch: $reason" <<<"$output" || fail "It printed: $output"
grep "^$backend: the GPU runtime failed: $reason" <<<"$output" || fail "It printed: $output"
