#!/usr/bin/env bash
# A kernel that spills or uses scratch memory fails a strict build, and is a warning in any other.
set -euo pipefail
# shellcheck source=tests/cross/common.sh
source "$(dirname "$0")/common.sh"
backend=$3

mkdir "$work/source"
cp -rH "$root/kernels" "$work/source/"
cp "$root/tests/cross/spilling_kernel.cu.in" "$work/source/kernels/gpu/spilling_kernel.cu"
arch=$([[ $backend == cuda ]] && echo sm_90 || echo gfx942)

build_spilling_kernel() {
  configure "$backend" "$work/source" -DACCELBENCH_GPU_ARCHS="$arch" -DACCELBENCH_WERROR="$1" || fail "CMake failed."
  "$CMAKE" --build "$work/build" --target gpu/spilling_kernel.o >"$work/log" 2>&1
}

expect_culprits_named() {
  cat "$work/log"
  grep -q "uses_scratch spills or uses scratch memory" "$work/log" || fail "Scratch memory went unreported."
  grep -q "spills_registers spills or uses scratch memory" "$work/log" || fail "A spill went unreported."
  if grep -q is_innocent "$work/log"; then fail "A healthy kernel was reported."; fi
}

if build_spilling_kernel ON; then fail "The strict build passed."; fi
expect_culprits_named
[[ ! -e $work/build/gpu/spilling_kernel.o ]] || fail "The rejected object was left for the next build."

build_spilling_kernel OFF || fail "The lenient build failed: $(<"$work/log")"
expect_culprits_named
